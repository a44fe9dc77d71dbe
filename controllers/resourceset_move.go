package controllers

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const labelRetryDelay = 5 * time.Second

// labelSourcesForMove makes clusterctl move the set's sources, and reports what it would not move nevertheless.
func (r *ResourceSetReconciler) labelSourcesForMove(ctx context.Context, s *setScope) {
	if s.set.GetNamespace() == "" || s.set.GetDeletionTimestamp() != nil {
		// Moving the sources of a global set would remove them for the clusters of other namespaces.
		return
	}
	blockers := findBlockingOwners("the set", s.set)
	for id, object := range s.resolver.Sources.ListReadSources() {
		blockers = append(blockers, findBlockingOwners(id.String(), object)...)
		if _, hasLabel := object.GetLabels()[moveLabel]; hasLabel || s.summary.PausedMessage != "" {
			continue
		}
		if err := applySourceLabels(ctx, r.client, id, object.GetUID(), map[string]string{moveLabel: ""}); err != nil {
			blockers = append(blockers, fmt.Sprintf("%s cannot be labelled for clusterctl move: %s", id, apierrors.ReasonForError(err)))
			s.requeueAfter(labelRetryDelay)
		}
	}
	s.summary.MoveBlockers = blockers
}

// findBlockingOwners assumes that the objects of Cluster API and its providers are moved, and that other owners are not.
func findBlockingOwners(displayName string, object metav1.Object) (messages []string) {
	for _, owner := range object.GetOwnerReferences() {
		switch group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group; {
		case owner.Kind == "ClusterResourceSet":
			messages = append(messages,
				fmt.Sprintf("%s is owned by ClusterResourceSet/%s and would be deleted with it; run kubectl resourceset migrate", displayName, owner.Name))
		case !strings.HasSuffix(group, "cluster.x-k8s.io"):
			messages = append(messages,
				fmt.Sprintf("%s is owned by %s/%s, so clusterctl move does not move it unless the owner is moved too", displayName, owner.Kind, owner.Name))
		}
	}
	return messages
}
