package render

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Ref names a ConfigMap or Secret in the set's source namespace.
type Ref struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (r Ref) String() string { return r.Kind + "/" + r.Name }

// Reader returns the input for a Ref, or an error that includes the Ref. Results are cached by *Input, so a Reader
// should return the same pointer while the content is unchanged.
type Reader func(Ref) (*Input, error)

// Input is one version of a ConfigMap or Secret. It is immutable, and can be restored completely from its JSON.
type Input struct {
	Ref  Ref               `json:"ref"`
	Type corev1.SecretType `json:"type,omitempty"`
	Data map[string][]byte `json:"data,omitempty"`
	// Binary lists the keys that a ConfigMap has in binaryData.
	Binary []string `json:"binary,omitempty"`
	// Salt is the UID of the Secret that stores the content, or empty for a ConfigMap. Only a reader of that Secret knows
	// it, so a digest that includes it cannot confirm a guess of the content.
	Salt types.UID `json:"-"`
	// Quota, if set, limits the memory for the input's objects.
	Quota Quota `json:"-"`

	measureOnce sync.Once
	usage       manifest.Usage
	measureErr  error

	hashOnce sync.Once
	hash     string

	parseOnce sync.Once
	objects   []*manifest.Object
	parseErr  error
}

// FromConfigMap returns the ConfigMap's content.
func FromConfigMap(configMap *corev1.ConfigMap) *Input {
	in := &Input{
		Ref:    Ref{Kind: addonsv1.ConfigMapKind, Name: configMap.Name},
		Data:   make(map[string][]byte, len(configMap.Data)+len(configMap.BinaryData)),
		Binary: slices.Sorted(maps.Keys(configMap.BinaryData)),
	}
	maps.Copy(in.Data, configMap.BinaryData)
	for key, text := range configMap.Data {
		in.Data[key] = []byte(text)
	}
	return in
}

// FromSecret returns the content of a Secret that has opted in to being read by sets.
func FromSecret(secret *corev1.Secret) (*Input, error) {
	ref := Ref{Kind: addonsv1.SecretKind, Name: secret.Name}
	if secret.Type != addonsv1.SecretType && secret.Labels[addonsv1.OptInLabel] != "true" {
		return nil, errors.Errorf("%s has not opted in to being read by sets: label it %s=true, or set its type to %s",
			ref, addonsv1.OptInLabel, addonsv1.SecretType)
	}
	return &Input{Ref: ref, Type: secret.Type, Data: maps.Clone(secret.Data), Salt: secret.UID}, nil
}

// WithKeys returns a copy of the input that contains only keys.
func (in *Input) WithKeys(keys ...string) *Input {
	filtered := &Input{Ref: in.Ref, Type: in.Type, Data: maps.Clone(in.Data), Salt: in.Salt}
	maps.DeleteFunc(filtered.Data, func(key string, _ []byte) bool { return !slices.Contains(keys, key) })
	for _, key := range in.Binary {
		if slices.Contains(keys, key) {
			filtered.Binary = append(filtered.Binary, key)
		}
	}
	return filtered
}

// Hash returns a digest of the content of the input.
func (in *Input) Hash() string {
	in.hashOnce.Do(func() {
		sum := sha256.New()
		_, _ = fmt.Fprintf(sum, "%q %q %q", in.Ref, in.Type, in.Binary)
		for _, file := range in.listFiles() {
			_, _ = fmt.Fprintf(sum, " %q %d ", file.Name, len(file.Data))
			sum.Write(file.Data)
		}
		in.hash = hashPrefix + hex.EncodeToString(sum.Sum(nil))
	})
	return in.hash
}

// ParseObjects returns the manifests in the input, without patches or substitution. The result is cached.
func (in *Input) ParseObjects() ([]*manifest.Object, error) {
	in.parseOnce.Do(func() {
		in.objects, in.parseErr = manifest.Load(in.asSource())
		if in.parseErr == nil && len(in.objects) == 0 {
			in.parseErr = errors.Errorf("%s contains no objects: add a manifest, or remove it from spec.resources", in.Ref)
		}
	})
	return in.objects, in.parseErr
}

func (in *Input) asSource() manifest.Source {
	return manifest.Source{Name: in.Ref.String(), Files: in.listFiles(), Sensitive: in.isSensitive()}
}

func (in *Input) isSensitive() bool { return in.Ref.Kind == addonsv1.SecretKind }

func (in *Input) listFiles() []manifest.File {
	files := make([]manifest.File, 0, len(in.Data))
	for _, key := range slices.Sorted(maps.Keys(in.Data)) {
		files = append(files, manifest.File{Name: key, Data: in.Data[key]})
	}
	return files
}
