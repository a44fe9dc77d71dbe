package controllers

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

func TestBindingIsObsoleteOnlyWithEvidenceOfDeletion(t *testing.T) {
	type target = management.SetCluster
	deletedSet, pausedDeletedSet, uninstallingSet := newSet("a", markDeleted), newSet("a", markDeleted, markPaused), newSet("a", markDeleted)
	uninstallingSet.Spec.DeletionPolicy = addonsv1.DeletionDelete
	for name, c := range map[string]struct {
		target    target
		ownerKind string
		expected  bool
	}{
		"restored before the set and the Cluster":      {},
		"restored before the Cluster":                  {target: target{Set: newSet("a")}},
		"restored before the set":                      {target: target{Cluster: newCluster()}, ownerKind: clusterv1.ClusterKind},
		"no Cluster, and an owner of another kind":     {target: target{Set: newSet("a")}, ownerKind: "ConfigMap"},
		"no Cluster, and an owner reference to it":     {target: target{Set: newSet("a")}, ownerKind: clusterv1.ClusterKind, expected: true},
		"no Cluster, and a deleted set":                {target: target{Set: deletedSet}, expected: true},
		"no Cluster, and a set that uninstalls":        {target: target{Set: uninstallingSet}, expected: true},
		"no Cluster, and a paused deleted set":         {target: target{Set: pausedDeletedSet}},
		"a Cluster in another shard":                   {target: target{Set: newSet("a"), Cluster: newCluster()}, ownerKind: clusterv1.ClusterKind},
		"another shard, and a deleted set":             {target: target{Set: deletedSet, Cluster: newCluster()}, expected: true},
		"another shard, and a paused deleted set":      {target: target{Set: pausedDeletedSet, Cluster: newCluster()}},
		"another shard, and a set that must uninstall": {target: target{Set: uninstallingSet, Cluster: newCluster()}},
		"a moved Cluster, and a deleted set":           {target: target{Set: deletedSet, Cluster: newCluster(markMoved)}},
	} {
		binding := &addonsv1.ResourceSetBinding{}
		if c.ownerKind != "" {
			binding.OwnerReferences = []metav1.OwnerReference{{Kind: c.ownerKind}}
		}
		NewWithT(t).Expect(isBindingObsolete(c.target, binding)).To(Equal(c.expected), name)
	}
}
