package live

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// describeFinalizers returns an empty string unless the object is terminating and has finalizers.
func describeFinalizers(metadata *metav1.ObjectMeta) string {
	if metadata.DeletionTimestamp == nil || len(metadata.Finalizers) == 0 {
		return ""
	}
	return "it has the finalizers " + strings.Join(metadata.Finalizers, ", ")
}

// describeNamespaceTermination adds the Namespace's conditions to its finalizers. Each True one blocks the deletion.
func describeNamespaceTermination(namespace *partialObject) string {
	var status commonStatus
	_ = decodeField(namespace.Status, &status) // The finalizers are still known.
	causes := []string{describeFinalizers(&namespace.Metadata)}
	for _, c := range status.Conditions {
		if c.isTrue() {
			causes = append(causes, strings.TrimSuffix(c.Type+": "+c.getCause(), ": "))
		}
	}
	return strings.Join(slices.DeleteFunc(causes, func(cause string) bool { return cause == "" }), "; ")
}

// DescribeTermination returns a sentence about an object that is terminating.
func (s State) DescribeTermination() string {
	if s.TerminatingCause == "" {
		return "the object is terminating"
	}
	return "the object is terminating: " + s.TerminatingCause
}
