package cli

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/pack"
)

// overlayFiles changes set to reference sources built from the -f files, and returns a reader of the management
// cluster in which those sources exist.
func (c *diffCommand) overlayFiles(ctx context.Context, m managementClient, set addonsv1.Set) (client.Reader, error) {
	input, err := c.app.loadBundle(c.files)
	if err != nil {
		return nil, err
	}
	sources, err := pack.SplitIntoSources(set.GetName(), input.files)
	if err != nil {
		return nil, err
	}
	isPacked, err := pack.NewPackedFilter(ctx, m, set)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(set.SetSpec().Resources, isPacked) {
		return overlayReader{m, replaceManifests(set, sources)}, nil
	}
	objects, err := pack.AttachSources(set, sources, isPacked)
	return overlayReader{m, objects}, err
}

// replaceManifests simulates an edit of the sources of a set that the create command did not generate. Each new source
// reuses a compatible existing entry, because ApplyOnce state and the settings of an entry are keyed by its name.
func replaceManifests(set addonsv1.Set, sources []pack.Source) []client.Object {
	spec := set.SetSpec()
	old := slices.DeleteFunc(slices.Clone(spec.Resources), func(entry addonsv1.Source) bool { return entry.CopyTo != nil })
	spec.Resources = slices.DeleteFunc(spec.Resources, func(entry addonsv1.Source) bool { return entry.CopyTo == nil })
	unmatched := slices.Clone(old)
	objects := make([]client.Object, len(sources))
	for i, source := range sources {
		// The suffix avoids a collision with a copyTo entry, or with an entry that another source reuses.
		entry := addonsv1.Source{Kind: source.Kind, Name: source.Name + ".proposed", Strategy: chooseStrategy(spec, old, source.Kind)}
		isCompatible := func(e addonsv1.Source) bool {
			return e.Kind == entry.Kind && spec.StrategyOf(e) == spec.StrategyOf(entry) && !strings.Contains(e.Name, "${")
		}
		if j := slices.IndexFunc(unmatched, isCompatible); j >= 0 {
			entry = unmatched[j]
			unmatched = slices.Delete(unmatched, j, j+1)
		}
		entry.When, source.Name = "", entry.Name
		spec.Resources, objects[i] = append(spec.Resources, entry), source.NewObject(set.SourceNamespace())
	}
	return objects
}

// chooseStrategy returns the strategy for a new source, based on the old entries of the same kind or, if there are
// none, on all old entries. The files do not identify the entry of each object, and ApplyOnce would hide a change,
// so the result is ApplyOnce only if all those entries are ApplyOnce.
func chooseStrategy(spec *addonsv1.ResourceSetSpec, old []addonsv1.Source, kind string) addonsv1.Strategy {
	if sameKind := slices.DeleteFunc(slices.Clone(old), func(entry addonsv1.Source) bool { return entry.Kind != kind }); len(sameKind) > 0 {
		old = sameKind
	}
	if len(old) == 0 || slices.ContainsFunc(old, func(entry addonsv1.Source) bool { return spec.StrategyOf(entry) == addonsv1.Reconcile }) {
		return addonsv1.Reconcile
	}
	return addonsv1.ApplyOnce
}

// overlayReader serves Get for objects from memory, and delegates all other reads to Reader.
type overlayReader struct {
	client.Reader
	objects []client.Object
}

func (o overlayReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	for _, object := range o.objects {
		if client.ObjectKeyFromObject(object) == key && reflect.TypeOf(object) == reflect.TypeOf(into) {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
			return nil
		}
	}
	return o.Reader.Get(ctx, key, into, options...)
}
