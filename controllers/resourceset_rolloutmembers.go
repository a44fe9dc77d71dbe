package controllers

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/rollout"
	"github.com/capi-resourceset/resourceset/internal/status"
)

var unreachableReasons = []string{addonsv1.ClusterUnreachableReason, addonsv1.WaitingForClusterReason, addonsv1.KubeconfigRefusedReason}

// newRolloutMembers returns the input of the rollout state machine for each of members. state may be nil.
func newRolloutMembers(set addonsv1.Set, state *rollout.State, members []setMember) []rollout.Member {
	firstSelector, err := metav1.LabelSelectorAsSelector(set.SetSpec().Rollout.First)
	if err != nil {
		// validateSet has reported it.
		firstSelector = labels.Nothing()
	}
	rolloutMembers := make([]rollout.Member, len(members))
	for i, m := range members {
		rolloutMembers[i] = newRolloutMember(m, firstSelector)
		rolloutMembers[i].Revision = state.ResolveName(rolloutMembers[i].Revision)
	}
	return rolloutMembers
}

func newRolloutMember(m setMember, firstSelector labels.Selector) rollout.Member {
	var reported addonsv1.ResourceSetBindingStatus
	if binding := m.member.Binding; binding != nil {
		reported = binding.Status
	}
	applied := status.GetCondition(reported.Conditions, addonsv1.ResourcesAppliedCondition)
	ready := status.GetCondition(reported.Conditions, addonsv1.ReadyCondition)
	isOperational := status.IsOperational(reported)
	isOnlyWaiting := ready.Reason == addonsv1.WaitingForRolloutReason && !meta.IsStatusConditionFalse(reported.Conditions, addonsv1.HealthyCondition)
	target, isCurrent := m.member.Target, m.isStatusCurrent()
	isUnreported := ready.Status == "" || ready.Reason == addonsv1.PausedReason || status.IsHealthCheckPending(ready)
	member := rollout.Member{
		Name:            target.Key.Cluster.String(),
		Uninstall:       target.ShouldUninstall(),
		Paused:          target.IsPaused(),
		Unreachable:     slices.Contains(unreachableReasons, applied.Reason),
		HealthUnknown:   isUnreported,
		Unhealthy:       !isUnreported && !isOperational && !isOnlyWaiting,
		Ready:           isCurrent && isOperational,
		ReadySince:      ready.LastTransitionTime.Time,
		Failed:          isCurrent && status.HasPermanentFailure(reported),
		StatusStale:     !isCurrent,
		HasAllObjects:   isCurrent && (status.HasAllObjects(reported) || reported.AwaitsAdmission),
		OutdatedSources: reported.OutdatedSources,
		AwaitsAdmission: isCurrent && reported.AwaitsAdmission,
		Message:         ready.Message,
	}
	if member.Paused || !isCurrent {
		member.Message = cmp.Or(target.PausedMessage, "the binding has not reported on the change yet")
	}
	if target.Selection == management.Selected {
		record := m.member.Record()
		member.First, member.Revision, member.FromRollout = firstSelector.Matches(labels.Set(target.Cluster.Labels)), record.Revision, record.FromRollout
	}
	return member
}
