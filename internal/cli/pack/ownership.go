package pack

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// generatedSuffix matches what follows the set's name in the name of a packed source: nothing, an index or a digest.
var generatedSuffix = regexp.MustCompile(`^(\.\d+|\.[0-9a-f]{10})?$`)

func isGeneratedName(setName, name string) bool {
	suffix, ok := strings.CutPrefix(name, setName)
	return ok && generatedSuffix.MatchString(suffix)
}

// IsCreatedFor reports whether the CLI created source for the set setName, or a user labelled it as such. The CLI
// overwrites or deletes no other source. A copy under another name has the same label, so the created-as annotation,
// if present, must match the name.
func IsCreatedFor(setName string, source metav1.Object) bool {
	name := source.GetName()
	return source.GetLabels()[addonsv1.CreatedForLabel] == setName && isGeneratedName(setName, name) &&
		cmp.Or(source.GetAnnotations()[addonsv1.CreatedAsAnnotation], name) == name
}

// NewPackedFilter returns a predicate that is true for each entry of set's spec.resources whose source satisfies
// IsCreatedFor. The name alone is not sufficient, so the predicate is false if the source does not exist.
func NewPackedFilter(ctx context.Context, reader client.Reader, set addonsv1.Set) (func(addonsv1.Source) bool, error) {
	createdForSet := map[source.ID]bool{}
	for _, entry := range set.SetSpec().Resources {
		if entry.CopyTo != nil || !isGeneratedName(set.GetName(), entry.Name) {
			continue
		}
		id := newSourceID(set, entry)
		metadata := id.NewMetadata()
		if err := reader.Get(ctx, id.ObjectKey(), metadata); client.IgnoreNotFound(err) != nil {
			return nil, errors.Wrapf(err, "failed to read %s", id)
		}
		createdForSet[id] = IsCreatedFor(set.GetName(), metadata)
	}
	return func(entry addonsv1.Source) bool { return entry.CopyTo == nil && createdForSet[newSourceID(set, entry)] }, nil
}

func newSourceID(set addonsv1.Set, entry addonsv1.Source) source.ID {
	return source.ID{Kind: entry.Kind, Namespace: set.SourceNamespace(), Name: entry.Name}
}
