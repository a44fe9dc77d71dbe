package migrate

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// newCompatibleSpec returns the policies with which a ResourceSet behaves like a ClusterResourceSet: it does not repair
// drift, and it drops unknown fields without failing.
func newCompatibleSpec() addonsv1.ResourceSetSpec {
	return addonsv1.ResourceSetSpec{Drift: addonsv1.DriftReport, UnknownFields: addonsv1.UnknownFieldsDrop}
}

func convertToResourceSet(oldSet *upstreamv1.ClusterResourceSet) *addonsv1.ResourceSet {
	set := &addonsv1.ResourceSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: oldSet.Namespace, Name: oldSet.Name, Labels: oldSet.Labels, OwnerReferences: oldSet.OwnerReferences,
			Annotations: map[string]string{addonsv1.MigratedAnnotation: upstreamKind},
		},
		Spec: newCompatibleSpec(),
	}
	maps.Copy(set.Annotations, oldSet.Annotations)
	delete(set.Annotations, corev1.LastAppliedConfigAnnotation)
	if set.Annotations[clusterv1.PausedAnnotation] == pausedByMigration {
		delete(set.Annotations, clusterv1.PausedAnnotation)
	}
	set.Spec.ClusterSelector, set.Spec.Strategy = oldSet.Spec.ClusterSelector, addonsv1.Strategy(oldSet.Spec.Strategy)
	for _, resource := range oldSet.Spec.Resources {
		set.Spec.Resources = append(set.Spec.Resources, addonsv1.Source{Kind: resource.Kind, Name: resource.Name})
	}
	return set
}
