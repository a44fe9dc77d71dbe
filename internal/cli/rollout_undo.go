package cli

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func (a *app) newRolloutUndoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo SET",
		Short: "Roll back to an earlier revision",
		Long:  "Roll back to an earlier revision. The sources are not modified, and the rollback stays in effect until they change.",
		Example: a.formatExamples(
			"# Roll back to the last revision whose rollout completed",
			"$ rollout undo calico",
			"# Roll back to a revision that rollout history lists",
			"$ rollout undo calico --to-revision 3f9a1c0b77de"),
		Args: requireOneArg,
	}
	toRevision := cmd.Flags().String("to-revision", "", "Roll back to this revision")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, s, err := a.connectAndGetRollout(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		target, err := s.resolveUndoTarget(s.state.ResolveName(*toRevision))
		if err != nil {
			return err
		}
		value := s.currentRevision + ":" + target
		if target == s.currentRevision {
			value = ""
		}
		if err = m.patchAnnotation(cmd.Context(), s.set, addonsv1.UndoAnnotation, value); err == nil {
			a.out.printf(plain, "%s will roll out revision %s", s.set.Reference(), target)
		}
		return err
	}
	return cmd
}

// resolveUndoTarget returns requested or, if it is empty, the last completed revision other than the desired one.
func (s setRollout) resolveUndoTarget(requested string) (string, error) {
	if requested != "" {
		if !s.state.HasRevision(requested) {
			return "", errors.Errorf("revision %s is not in the history of %s", requested, s.set.Reference())
		}
		return requested, nil
	}
	if lastGood := s.state.LastGood; lastGood != "" && lastGood != s.resolveDesiredRevision() {
		return lastGood, nil
	}
	for _, r := range slices.Backward(s.state.History) {
		if r.LastPhase == addonsv1.RolloutComplete && r.Name != s.resolveDesiredRevision() {
			return r.Name, nil
		}
	}
	return "", errors.Errorf("no other revision of %s has a completed rollout: specify a revision with --to-revision", s.set.Reference())
}
