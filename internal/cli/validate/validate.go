// Package validate checks offline whether a Kubernetes release would reject a bundle of manifests. It does no I/O.
package validate

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// CheckFiles parses files and validates their objects against release. It returns the objects, and the findings sorted by
// file and line. The origin of a finding that has a Field is the line of that field.
func CheckFiles(files []manifest.File, release *version.Version) ([]*manifest.Object, []Finding) {
	objects, errs := manifest.LoadPartial(manifest.Source{Files: files})
	findings := append(FindingsFromErrors(errs), validateObjects(objects, release, "", encodeWithPlaceholders)...)
	fileIndex := func(f Finding) int {
		return slices.IndexFunc(files, func(file manifest.File) bool { return file.Name == f.Origin.File })
	}
	locators := map[string]*manifest.Locator{}
	for i, f := range findings {
		if f.Field == "" {
			continue
		}
		if locators[f.Origin.File] == nil {
			locators[f.Origin.File] = manifest.NewLocator(files[fileIndex(f)])
		}
		findings[i].Origin = locators[f.Origin.File].LocateField(f.Object, f.Field)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(fileIndex(a)-fileIndex(b), a.Origin.Line-b.Origin.Line) })
	return objects, findings
}

// CheckObjects validates the rendered objects of one cluster against release. Variables are already substituted, so any
// remaining reference is validated as literal text.
func CheckObjects(objects []*manifest.Object, release *version.Version, defaultNamespace string) []Finding {
	return validateObjects(objects, release, defaultNamespace, encodeUnchanged)
}

func validateObjects(objects []*manifest.Object, release *version.Version, defaultNamespace string, encode encoder) []Finding {
	objects, duplicates := manifest.Deduplicate(objects, func(o *manifest.Object) manifest.Key { return render.PredictKey(o, defaultNamespace) })
	crds := indexCRDs(objects, encode)
	findingsByObject := make([][]Finding, len(objects))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, o := range objects {
		group.Go(func() error {
			findings := listWarnings(o)
			switch crd := crds[o.Key.GroupKind()]; {
			case manifest.IsSkippedHook(o.Annotations):
			case crd != nil:
				findings = append(findings, crd.validateResource(o, encode(o))...)
			default:
				findings = slices.Concat(findings, validateServed(o, release), validateBuiltInFields(o, encode(o)))
			}
			findingsByObject[i] = append(findings, validateHealthChecks(o, encode)...)
			return nil
		})
	}
	_ = group.Wait() // The goroutines always return nil.
	findings := slices.Concat(findingsByObject...)
	for _, duplicate := range duplicates {
		findings = append(findings, findingFromError(duplicate))
	}
	return findings
}
