package plan

import (
	"slices"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// DesiredState is what a set specifies for one cluster.
type DesiredState struct {
	Set addonsv1.SetReference
	// Spec provides the policies and the default namespace.
	Spec    *addonsv1.ResourceSetSpec
	Content render.Result
	// IgnoreRules and HealthChecks are compiled from Spec.
	IgnoreRules  render.IgnoreRules
	HealthChecks render.HealthChecks
	// Revision, RevisionDigest and FromRollout are copied to the record.
	Revision          string
	RevisionDigest    string
	FromRollout       bool
	Reapply           addonsv1.Reapply
	KubernetesVersion string
	// HoldsClusterInputs is true if the rollout has not admitted changes of inputs whose names vary by cluster.
	HoldsClusterInputs bool
	// Uninstall removes every object in the inventory. Content is then ignored.
	Uninstall bool
	// RestoredFromCluster is true if the record was loaded from the workload cluster because no binding had one.
	RestoredFromCluster bool
	// OlderRecord is the workload cluster's copy of the record, if that has just been found to be older than the binding's.
	OlderRecord *addonsv1.Record
	// DependencyBlock, if set, blocks every write except drift repair. It is reported if it blocks any.
	DependencyBlock *Issue
}

func (d DesiredState) reappliesOnUpgrade(source render.Source) bool {
	return d.Spec.StrategyOf(source.Spec) == addonsv1.ApplyOnce &&
		slices.Contains(slices.Concat(d.Spec.ReapplyOn, source.Spec.ReapplyOn), addonsv1.KubernetesUpgrade)
}

// findSkippedSource returns the source called name if its condition is false.
func (d DesiredState) findSkippedSource(name string) (render.Source, bool) {
	i := slices.IndexFunc(d.Content.Skipped, func(source render.Source) bool { return source.Ref.String() == name })
	if i < 0 {
		return render.Source{}, false
	}
	return d.Content.Skipped[i], true
}

// DesiredObjects is the part of a set's desired state that its peers need.
type DesiredObjects struct {
	// Hashes has the content hash of each object, under its key both with and without a namespace, because the scope
	// of its kind may be unknown.
	Hashes map[manifest.Key]string
	// PendingRollout has the objects of a revision that the rollout has not sent to this cluster yet.
	PendingRollout map[manifest.Key]string
	// IncompleteReason, if not empty, describes why the set may specify more objects than these.
	IncompleteReason string
}

// DesiredObjectsFromInventory returns the desired objects of a set that retains exactly what record lists.
func DesiredObjectsFromInventory(record addonsv1.Record) DesiredObjects {
	objects := DesiredObjects{Hashes: map[manifest.Key]string{}}
	for i := range record.Objects {
		objects.Hashes[KeyOf(&record.Objects[i])] = record.Objects[i].Hash
	}
	return objects
}

// ListObjects returns the objects that the set specifies or retains, given its record.
func (d DesiredState) ListObjects(record addonsv1.Record) DesiredObjects {
	if d.Uninstall {
		return DesiredObjects{}
	}
	objects := DesiredObjects{Hashes: map[manifest.Key]string{}, IncompleteReason: d.getIncompleteReason(record)}
	recorded := DesiredObjectsFromInventory(record).Hashes
	appliedOnce := map[string]bool{}
	for _, source := range d.Content.Sources {
		name := source.Ref.String()
		appliedOnce[name] = IsSourceFinished(d.Spec, source, record)
		for _, object := range source.Objects {
			if manifest.IsSkippedHook(object.Annotations) {
				continue
			}
			for _, namespaced := range []bool{true, false} {
				key := object.Key.WithDefaultNamespace(namespaced, d.Spec.DefaultNamespace)
				if _, isRecorded := recorded[key]; isRecorded || !appliedOnce[name] {
					objects.Hashes[key] = object.Hash
				}
			}
		}
	}
	for i, entry := range record.Objects {
		key := KeyOf(&record.Objects[i])
		isRetained := appliedOnce[entry.Source] || d.Content.MayDependOnStatus(entry.Source, key) || objects.IncompleteReason != ""
		if objects.Hashes[key] == "" && isRetained {
			objects.Hashes[key] = entry.Hash
		}
	}
	return objects
}

// IsSourceFinished reports whether source has the strategy ApplyOnce and is applied, so that its content no longer matters.
func IsSourceFinished(spec *addonsv1.ResourceSetSpec, source render.Source, record addonsv1.Record) bool {
	applied := findAppliedSource(record.Sources, source.Ref)
	return spec.StrategyOf(source.Spec) == addonsv1.ApplyOnce && applied != nil && !applied.ApplyPending && !record.SetDeleted
}

func (d DesiredState) getIncompleteReason(record addonsv1.Record) string {
	for _, source := range slices.Backward(d.Content.Sources) {
		if source.Err != nil && !IsSourceFinished(d.Spec, source, record) {
			return source.Ref.String() + " cannot be used"
		}
	}
	// An error of the set is also one of each source, if it has any.
	if errs := d.Content.Errs; len(errs) > 0 && len(d.Content.Sources) == 0 {
		return errs[len(errs)-1].Error()
	}
	return ""
}

// findAppliedSource returns a copy of the record of the source ref, or nil.
func findAppliedSource(sources []addonsv1.AppliedSource, ref render.Ref) *addonsv1.AppliedSource {
	for _, source := range sources {
		if source.Kind == ref.Kind && source.Name == ref.Name {
			return &source
		}
	}
	return nil
}
