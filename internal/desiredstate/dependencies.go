package desiredstate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/status"
)

func listDependencies(set addonsv1.Set) []addonsv1.SetReference {
	references := make([]addonsv1.SetReference, len(set.SetSpec().DependsOn))
	for i, dependency := range set.SetSpec().DependsOn {
		references[i] = addonsv1.SetReference{Kind: cmp.Or(dependency.Kind, set.Reference().Kind), Name: dependency.Name}
	}
	return references
}

func findSet(sets []addonsv1.Set, reference addonsv1.SetReference) addonsv1.Set {
	if i := slices.IndexFunc(sets, func(set addonsv1.Set) bool { return set.Reference() == reference }); i >= 0 {
		return sets[i]
	}
	return nil
}

// findCycle returns a chain of dependencies that leads from start back to start, or nil.
func findCycle(start addonsv1.Set, sets []addonsv1.Set) []string {
	seen := map[addonsv1.SetReference]bool{}
	var visit func(set addonsv1.Set) []string
	visit = func(set addonsv1.Set) []string {
		for _, reference := range listDependencies(set) {
			if reference == start.Reference() {
				return []string{set.Reference().String(), reference.String()}
			}
			if next := findSet(sets, reference); next != nil && !seen[reference] {
				seen[reference] = true
				if remainingChain := visit(next); remainingChain != nil {
					return append([]string{set.Reference().String()}, remainingChain...)
				}
			}
		}
		return nil
	}
	return visit(start)
}

// ValidateDependencies returns an error if a dependency of set is not among sets, or if there is a cycle.
func ValidateDependencies(set addonsv1.Set, sets []addonsv1.Set) error {
	var missing []string
	for _, reference := range listDependencies(set) {
		if findSet(sets, reference) == nil {
			missing = append(missing, reference.String()+", which does not exist")
		}
	}
	if len(missing) > 0 {
		return errors.Errorf("the set depends on %s", strings.Join(missing, ", and on "))
	}
	if chain := findCycle(set, sets); chain != nil {
		return errors.Errorf("dependsOn has a cycle: %s", strings.Join(chain, " -> "))
	}
	return nil
}

// CheckDependencies returns the issue that blocks the set on the cluster, or nil if all its dependencies are Ready there.
func (p *PeerSets) CheckDependencies() *plan.Issue {
	if p.resolver.isRollingBack(p.target) {
		// The failed revision may be the reason why a dependency is not Ready.
		return nil
	}
	if err := ValidateDependencies(p.target.Set, p.allSets); err != nil {
		return newFailure(addonsv1.DependencyFailedReason, err)
	}
	for _, reference := range listDependencies(p.target.Set) {
		dependency, found := p.findPeer(reference, "")
		if !found || dependency.Selection != management.Selected {
			return newFailure(addonsv1.DependencyFailedReason, errors.Errorf("the set depends on %s, which does not select this cluster", reference))
		}
		if p.getRecord(dependency.Key).WorkloadUID == "" || !p.resolver.isReady(dependency) {
			return &plan.Issue{Reason: addonsv1.WaitingForDependencyReason, Message: "the set is waiting for " + reference.String() + " to be Ready"}
		}
	}
	return nil
}

// isReady reports whether the binding of target is Ready with its current desired state.
func (r Resolver) isReady(target management.SetCluster) bool {
	desired := r.ComputeDesiredState(target, r.Reader.Bindings.GetRecord(target.Key), "")
	binding := r.Reader.Bindings.Get(target.Key)
	return desired.Expectation().IsMetBy(binding) && status.SatisfiesDependents(binding.Status)
}

// isRollingBack reads the rollout state only for a set that has dependencies.
func (r Resolver) isRollingBack(target management.SetCluster) bool {
	if spec := target.Set.SetSpec(); spec.Rollout == nil || len(spec.DependsOn) == 0 {
		return false
	}
	state, err := revision.ReadRolloutState(r.Sources, target.Set)
	return err == nil && state != nil && state.IsRollingBack(target.Key.Cluster.String(), r.Reader.Bindings.GetRecord(target.Key).Revision)
}
