package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func (a *app) newRolloutStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status SET",
		Short: "Show the status of a rollout until it finishes",
		Long:  "Watch the rollout of the current sources until it finishes. The exit code is 1 if the rollout halts or is rolled back.",
		Example: a.formatExamples(
			"# Watch the rollout of a set for at most one hour",
			"$ rollout status calico --timeout 1h"),
		Args: requireOneArg,
	}
	watch := cmd.Flags().BoolP("watch", "w", true, "Watch the rollout until it finishes")
	timeout := cmd.Flags().Duration("timeout", 0, "Wait at most this long. Zero means no timeout")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := a.newManagementClient()
		if err != nil {
			return err
		}
		var lastLine string
		return a.pollUntilDone(cmd.Context(), *timeout, func(ctx context.Context) (bool, error) {
			s, err := m.getRollout(ctx, args[0])
			if err != nil {
				return false, err
			}
			line, done, err := s.describeProgress()
			if err == nil && line != lastLine {
				a.out.printf(plain, "%s", line)
			}
			lastLine = line
			return done || !*watch, err
		})
	}
	return cmd
}

// describeProgress returns a status line and whether the rollout is complete.
// It returns a failureError if the rollout has stopped or cannot start.
func (s setRollout) describeProgress() (line string, done bool, err error) {
	status := s.set.SetStatus()
	if status.ObservedGeneration != s.set.GetGeneration() || status.Revision != s.currentRevision {
		return "Waiting for the controller to observe the latest change", false, nil
	}
	// An error in the current content does not block an undo.
	setFailureIndex := slices.IndexFunc(status.Failures, func(f addonsv1.Failure) bool { return f.Cluster == "" })
	if setFailureIndex >= 0 && s.resolveDesiredRevision() == s.currentRevision && (s.currentRevision == "" || s.state.Target != s.currentRevision) {
		return "", false, failureError("The current content cannot be rolled out: " + status.Failures[setFailureIndex].Message)
	}
	if status.Clusters.Matched == 0 {
		return "The set selects no Cluster", true, nil
	}
	rolloutStatus := status.Rollout
	if rolloutStatus == nil || rolloutStatus.Target != s.resolveDesiredRevision() ||
		s.state.Reapply != s.set.GetAnnotations()[addonsv1.ReapplyAnnotation] || rolloutStatus.Phase != s.state.ReportedPhase() {
		return "Waiting for the rollout of revision " + s.resolveDesiredRevision() + " to start", false, nil
	}
	applied := meta.FindStatusCondition(status.Conditions, addonsv1.ResourcesAppliedCondition)
	if rolloutStatus.Phase == addonsv1.RolloutComplete && applied != nil && applied.Reason == addonsv1.ApplyingReason {
		// A first revision needs no admission, so its rollout is complete before the clusters have it.
		return "Waiting for the clusters to report on revision " + rolloutStatus.Target, false, nil
	}
	line = strings.TrimSuffix(fmt.Sprintf("Revision %s: %s, %d of %s updated; %s",
		rolloutStatus.Target, rolloutStatus.Phase, rolloutStatus.Updated, formatCount(int(status.Clusters.Matched), "cluster"), rolloutStatus.Message), "; ")
	if s.state.IsStopped() || rolloutStatus.Phase == addonsv1.RolloutHalted {
		return "", false, failureError(line)
	}
	return line, rolloutStatus.Phase == addonsv1.RolloutComplete, nil
}
