package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Result is the rendered content of a set for one cluster.
type Result struct {
	// Sources has one entry for each source that applies to the cluster.
	Sources []Source
	// Errs lists errors of the set as a whole. If it is not empty, every source also has an error.
	Errs []error
	// Skipped lists the sources whose condition is false. They have no objects.
	Skipped []Source
	// Salt joins the Salt of every input that was read.
	Salt string

	statusPatterns statusPatterns
}

// Source is the rendered objects of one source, or the error that prevented rendering them.
type Source struct {
	// Ref has its variables substituted, unless that substitution failed.
	Ref  Ref
	Spec addonsv1.Source
	// Objects may be shared with other clusters, so callers must not modify or sort it.
	Objects []*manifest.Object
	Hash    string
	Err     error
	// ReadsClusterInput is true if the source, or a variable in it, is read from an input whose name varies by cluster.
	ReadsClusterInput bool
}

// NewResult returns a Result with a single source, for objects that were not loaded by Render.
func NewResult(ref Ref, objects []*manifest.Object) Result {
	for _, object := range objects {
		if err := object.CheckSubstituted(); err != nil {
			return Result{Sources: []Source{{Ref: ref, Err: err}}}
		}
	}
	return Result{Sources: []Source{{Ref: ref, Objects: objects, Hash: hashObjects(objects)}}}
}

// addSource appends next, or merges it into an existing source with the same Ref.
func (r *Result) addSource(next Source) {
	i := slices.IndexFunc(r.Sources, func(s Source) bool { return s.Ref == next.Ref })
	if i < 0 {
		r.Sources = append(r.Sources, next)
		return
	}
	existing := &r.Sources[i]
	existing.ReadsClusterInput = existing.ReadsClusterInput || next.ReadsClusterInput
	objects, conflicts := manifest.Deduplicate(slices.Concat(existing.Objects, next.Objects), manifest.KeyAsWritten)
	switch {
	case existing.Err != nil || next.Err != nil:
		existing.setError(cmp.Or(existing.Err, next.Err))
	case existing.Spec.Strategy != next.Spec.Strategy || !slices.Equal(existing.Spec.ReapplyOn, next.Spec.ReapplyOn):
		existing.setError(errors.Errorf("%s is listed twice with different strategy or reapplyOn: make them the same", next.Ref))
	case len(conflicts) > 0:
		existing.setError(conflicts[0])
	default:
		existing.Objects, existing.Hash = objects, hashObjects(objects)
	}
}

// setError discards the objects of s and records err, unless s already has an error.
func (s *Source) setError(err error) { s.Objects, s.Hash, s.Err = nil, "", cmp.Or(s.Err, err) }

func (r *Result) checkObjectCount() []error {
	count := 0
	for _, s := range r.Sources {
		count += len(s.Objects)
	}
	if count > manifest.MaxObjects {
		return []error{errors.Errorf("the sources have more than %d objects in total: split the set", manifest.MaxObjects)}
	}
	return nil
}

// failAllSources sets r.Errs to errs and, if there are any, fails every source with the first.
func (r *Result) failAllSources(errs []error) {
	r.Errs = errs
	if len(errs) == 0 {
		return
	}
	for i := range r.Sources {
		r.Sources[i].setError(errs[0])
	}
}

const hashPrefix = "sha256:"

// hashObjects returns a digest of objects that is independent of their order and of the source keys they came from.
func hashObjects(objects []*manifest.Object) string {
	lines := make([]string, len(objects))
	for i, o := range objects {
		lines[i] = o.Key.Group + "/" + o.Key.Kind + "/" + o.Key.Namespace + "/" + o.Key.Name + "/" + o.Hash
	}
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hashPrefix + hex.EncodeToString(sum[:])
}
