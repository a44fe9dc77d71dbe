package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// AttachSources replaces the entries of set's spec.resources for which isPacked is true with entries for sources, and
// returns the ConfigMaps and Secrets to write.
//
// Several sources cannot be updated atomically, and a controller that saw a mix of old and new ones would prune an
// object that moves between them. With the Reconcile strategy, multiple sources are therefore named by a digest of
// their content: none gains or loses an object, and one write to the set switches from all old sources to all new ones.
// Otherwise the names are stable, because ApplyOnce identifies an applied source by its name.
func AttachSources(set addonsv1.Set, sources []Source, isPacked func(addonsv1.Source) bool) ([]client.Object, error) {
	spec := set.SetSpec()
	oldEntries := slices.DeleteFunc(slices.Clone(spec.Resources), func(entry addonsv1.Source) bool { return !isPacked(entry) })
	otherEntries := slices.DeleteFunc(slices.Clone(spec.Resources), isPacked)
	var entries []addonsv1.Source
	objects := make([]client.Object, len(sources))
	for i, source := range sources {
		entry, err := getInheritedSettings(oldEntries, source.Kind)
		if err != nil {
			return nil, errors.Wrap(err, set.Reference().String())
		}
		if len(sources) > 1 && spec.StrategyOf(entry) == addonsv1.Reconcile {
			source.Name = source.setName + "." + source.computeDigest()
		}
		entry.Kind, entry.Name, objects[i] = source.Kind, source.Name, source.NewObject(set.SourceNamespace())
		// otherEntries may already list this source, if it was deleted while the set still referred to it.
		if !slices.ContainsFunc(otherEntries, func(e addonsv1.Source) bool { return e.CopyTo == nil && e.Kind == entry.Kind && e.Name == entry.Name }) {
			entries = append(entries, entry)
		}
	}
	insertIndex := slices.IndexFunc(spec.Resources, isPacked)
	if insertIndex < 0 {
		insertIndex = len(otherEntries)
	}
	spec.Resources = slices.Insert(otherEntries, insertIndex, entries...)
	return objects, nil
}

// getInheritedSettings returns the when, strategy and reapplyOn that a user set on the oldEntries of kind, for the new
// entries to inherit. If no old entry has that kind, only when is inherited, so that the new source is applied to no
// cluster that the other sources exclude.
func getInheritedSettings(oldEntries []addonsv1.Source, kind string) (addonsv1.Source, error) {
	candidates := slices.DeleteFunc(slices.Clone(oldEntries), func(entry addonsv1.Source) bool { return entry.Kind != kind })
	if len(candidates) == 0 {
		for _, entry := range oldEntries {
			candidates = append(candidates, addonsv1.Source{Kind: entry.Kind, Name: entry.Name, When: entry.When})
		}
	}
	if len(candidates) == 0 {
		return addonsv1.Source{}, nil
	}
	first := candidates[0]
	for _, other := range candidates[1:] {
		if other.When != first.When || other.Strategy != first.Strategy || !slices.Equal(other.ReapplyOn, first.ReapplyOn) {
			return first, errors.Errorf("spec.resources: %s/%s and %s/%s differ in when, strategy or reapplyOn, and objects move between them: make them the same",
				first.Kind, first.Name, other.Kind, other.Name)
		}
	}
	return first, nil
}

func (s Source) computeDigest() string {
	sum := sha256.New()
	if s.Kind == addonsv1.SecretKind {
		// The name is public, so it covers only which objects the source has. That is all that pruning depends on.
		objects, _ := manifest.LoadPartial(manifest.Source{Files: s.files}) // SplitIntoSources has parsed them.
		for _, object := range objects {
			_, _ = fmt.Fprintf(sum, "%q ", object.Key)
		}
		return hex.EncodeToString(sum.Sum(nil)[:5])
	}
	for _, file := range s.files {
		_, _ = fmt.Fprintf(sum, "%q %d ", file.Name, len(file.Data))
		sum.Write(file.Data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:5])
}
