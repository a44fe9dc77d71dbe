package controllers

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// metadataChange modifies a set or a Cluster.
type metadataChange func(metav1.Object)

func markPaused(object metav1.Object) { addAnnotation(object, clusterv1.PausedAnnotation) }
func markMoved(object metav1.Object) {
	addAnnotation(object, "clusterctl.cluster.x-k8s.io/delete-for-move")
}
func addUnrelatedAnnotation(object metav1.Object) { addAnnotation(object, "example.com/note") }
func markDeleted(object metav1.Object)            { object.SetDeletionTimestamp(new(metav1.Now())) }
func changeUID(object metav1.Object)              { object.SetUID(object.GetUID() + "-recreated") }
func changeLabels(object metav1.Object)           { object.SetLabels(map[string]string{"env": "dev"}) }
func changeSpec(object metav1.Object)             { object.SetGeneration(object.GetGeneration() + 1) }
func changeStatus(object metav1.Object)           { object.SetResourceVersion("2") }
func addFinalizer(object metav1.Object)           { object.SetFinalizers([]string{addonsv1.Finalizer}) }

func addAnnotation(object metav1.Object, key string) {
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: ""}))
}

func newSet(name string, changes ...metadataChange) *addonsv1.ResourceSet {
	return applyChanges(&addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}, changes)
}

func newCluster(changes ...metadataChange) *clusterv1.Cluster {
	return applyChanges(&clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{UID: "cluster", Labels: map[string]string{"env": "prod"}}}, changes)
}

func applyChanges[T metav1.Object](object T, changes []metadataChange) T {
	for _, change := range changes {
		change(object)
	}
	return object
}
