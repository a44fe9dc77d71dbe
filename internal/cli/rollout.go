package cli

import (
	"context"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/revision"
	"github.com/capi-resourceset/resourceset/internal/rollout"
)

func (a *app) newRolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Manage the rollout of a set",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return errors.WithStack(cmd.Help()) },
	}
	cmd.AddCommand(a.newRolloutStatusCommand(), a.newRolloutHistoryCommand(), a.newRolloutUndoCommand())
	return cmd
}

// setRollout is a set that has spec.rollout, with its stored rollout state.
type setRollout struct {
	set   addonsv1.Set
	state rollout.State
	// currentRevision is the revision of the current sources. It is empty if the spec is invalid.
	currentRevision string
}

func (m managementClient) getRollout(ctx context.Context, name string) (setRollout, error) {
	set, err := m.getSet(ctx, name)
	if err != nil {
		return setRollout{}, err
	}
	if set.SetSpec().Rollout == nil {
		return setRollout{}, errors.Errorf(
			"%s has no spec.rollout, so it has no revision history and all its clusters are updated at the same time", set.Reference())
	}
	resolver := newResolver(ctx, m)
	s := setRollout{set: set}
	// An invalid spec must not prevent an undo. The set's status reports the error.
	if current, err := resolver.GetCurrentSnapshot(set); err == nil {
		s.currentRevision = current.Name
	}
	state, err := revision.ReadRolloutState(resolver.Sources, set)
	if state != nil {
		s.state = *state
	}
	if err == nil {
		err = resolver.Sources.Err()
	}
	return s, err
}

// resolveDesiredRevision returns the revision that the controller rolls out after it has observed the current set.
func (s setRollout) resolveDesiredRevision() string {
	return s.state.ResolveUndo(s.currentRevision, s.set.GetAnnotations()[addonsv1.UndoAnnotation])
}

func (a *app) connectAndGetRollout(ctx context.Context, name string) (managementClient, setRollout, error) {
	m, err := a.newManagementClient()
	if err != nil {
		return m, setRollout{}, err
	}
	s, err := m.getRollout(ctx, name)
	return m, s, err
}
