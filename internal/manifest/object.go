package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Object is one parsed manifest. It is immutable, so all clusters can share it.
type Object struct {
	// Key has the namespace as written, which may be empty.
	Key     Key
	Version string
	Origin  Origin
	// Hash is a digest of the content without the namespace.
	Hash string
	// Sensitive is true for a Secret and for an object with any content from a Secret.
	Sensitive   bool
	Labels      map[string]string
	Annotations map[string]string
	// References lists the objects that must be applied before this one. These keys have no namespace.
	References []Key
	// Subjects lists the ServiceAccount subjects of a RoleBinding or ClusterRoleBinding.
	Subjects []Key
	// CRD is set if the object is a CustomResourceDefinition.
	CRD *CRDInfo
	// Expires is true for a Job with spec.ttlSecondsAfterFinished.
	Expires bool
	// TTL is the value of that field.
	TTL time.Duration
	// DuplicateItems lists the repeated list keys in an object of a built-in kind.
	DuplicateItems []DuplicateItem

	// metadata excludes the namespace.
	metadata Tree
	// encodedFields is a JSON object with all fields except metadata.
	encodedFields []byte
	// originalContent is set only if the object has an UnquotedReference or stringData. Variable substitution needs
	// both, and metadata and encodedFields do not preserve them.
	originalContent Tree
	// unsubstitutedErr is the result of CheckSubstituted.
	unsubstitutedErr error
	// hasPublicKeys is true if only values make the object Sensitive.
	hasPublicKeys bool
	// redactionCache is set if Sensitive is true. Copies made by WithContent share it.
	redactionCache *redactionIndexCache
}

// CRDInfo describes the type that a CRD defines.
type CRDInfo struct {
	Group, Kind, Plural string
	Namespaced          bool
	// Versions lists the served versions.
	Versions []string
}

// EncodeOptions is the metadata that Encode adds to one request body.
type EncodeOptions struct {
	Labels          map[string]string
	ResourceVersion string
	UID             types.UID
}

// NewObject returns the object for content. It takes ownership of content and modifies it. Errors are of type *Error.
func NewObject(content Tree, origin Origin, sensitive bool) (*Object, error) {
	o := &Object{Origin: origin, Sensitive: sensitive}
	if err := o.initFromContent(content); err != nil {
		return nil, &Error{Origin: origin, Err: err}
	}
	return o, nil
}

func (o *Object) initFromContent(content Tree) error {
	if err := o.readIdentity(content); err != nil {
		return err
	}
	o.Sensitive = o.Sensitive || o.Key.IsSecret()
	if o.Sensitive {
		o.redactionCache = &redactionIndexCache{object: o}
	}
	normalizeContent(o.Key, content)
	if hasUnquotedReference(content) || (o.Key.IsSecret() && content["stringData"] != nil) {
		o.originalContent = cloneTree(content)
	}
	if err := o.mergeStringData(content); err != nil {
		return err
	}
	if err := o.readLabelsAndAnnotations(content); err != nil {
		return err
	}
	o.readDependencies(content)
	o.DuplicateItems = o.findDuplicateItems(content)
	o.storeContent(content)
	sum := sha256.New()
	sum.Write(encodeJSON(o.metadata))
	sum.Write(o.encodedFields)
	o.Hash = hex.EncodeToString(sum.Sum(nil)[:8])
	return nil
}

func hasUnquotedReference(content Tree) (found bool) {
	walkValues(content, func(value any) {
		if _, ok := value.(UnquotedReference); ok {
			found = true
		}
	})
	return found
}

// storeContent splits content into o.metadata and o.encodedFields.
func (o *Object) storeContent(content Tree) {
	o.metadata = nestedMap(content, "metadata")
	delete(o.metadata, "namespace")
	delete(content, "metadata")
	o.encodedFields = encodeJSON(content)
}

// CheckSubstituted returns an *Error if the labels, the annotations or a Secret's data are a variable reference
// instead of a map. Such an object may be patched and substituted, but must not be applied.
func (o *Object) CheckSubstituted() error { return o.unsubstitutedErr }

// GroupVersionKind returns the object's type as written.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return o.Key.GroupKind().WithVersion(o.Version)
}

// Encode returns the object as a JSON request body. The body has no namespace, so the request path determines it.
func (o *Object) Encode(options EncodeOptions) []byte {
	metadata := maps.Clone(o.metadata)
	if len(options.Labels) > 0 {
		labels := make(map[string]string, len(o.Labels)+len(options.Labels))
		maps.Copy(labels, o.Labels)
		maps.Copy(labels, options.Labels)
		metadata["labels"] = labels
	}
	if options.ResourceVersion != "" {
		metadata["resourceVersion"] = options.ResourceVersion
	}
	if options.UID != "" {
		metadata["uid"] = options.UID
	}
	return slices.Concat([]byte(`{"metadata":`), encodeJSON(metadata), []byte(","), o.encodedFields[1:])
}

// WithContent returns a copy of o, with the same Hash, whose request body is content. It takes ownership of the map
// content and of its metadata.
func (o *Object) WithContent(content Tree) *Object {
	changed := *o
	changed.originalContent = nil
	_ = changed.readLabelsAndAnnotations(content) // This cannot fail: the values are from o or from a live object.
	changed.storeContent(content)
	return &changed
}

// WithName returns a copy of o whose request body has another name.
func (o *Object) WithName(name string) *Object {
	renamed := *o
	renamed.metadata = maps.Clone(o.metadata)
	renamed.metadata["name"] = name
	return &renamed
}

// Size returns the approximate length of the request body in bytes.
func (o *Object) Size() int { return len(o.encodedFields) + len(encodeJSON(o.metadata)) }

// Content returns a mutable copy of the object for patching and variable substitution.
// Unlike RequestContent, it preserves the namespace, UnquotedReference values and stringData.
func (o *Object) Content() Tree {
	if o.originalContent != nil {
		return cloneTree(o.originalContent)
	}
	content := o.RequestContent()
	if o.Key.Namespace != "" {
		nestedMap(content, "metadata")["namespace"] = o.Key.Namespace
	}
	return content
}

// RequestContent returns a mutable copy of the request body.
func (o *Object) RequestContent() Tree { return decodeJSON(o.Encode(EncodeOptions{})) }

// ContainsText reports whether text occurs anywhere in Content. text must not contain characters that JSON escapes.
func (o *Object) ContainsText(text string) bool {
	if o.originalContent != nil {
		return bytes.Contains(encodeJSON(o.originalContent), []byte(text))
	}
	return bytes.Contains(o.encodedFields, []byte(text)) || bytes.Contains(encodeJSON([]any{o.metadata, o.Key.Namespace}), []byte(text))
}
