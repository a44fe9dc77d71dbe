package cli

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func (a *app) newReapplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reapply SET",
		Short: "Apply all objects of a set again",
		Long:  "Request that the controller apply all objects of a set one more time, including the objects of ApplyOnce sources.",
		Example: a.formatExamples(
			"# Apply an edited ApplyOnce source to the clusters that have the previous version",
			"$ reapply storage-class",
			"# Reapply a set to one cluster and wait until it is applied",
			"$ reapply calico --cluster prod-1 && $ status calico --cluster prod-1 --wait"),
		Args: requireOneArg,
	}
	cluster := addClusterFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.requestReapply(cmd.Context(), args[0], *cluster)
	}
	return cmd
}

func (a *app) requestReapply(ctx context.Context, name, clusterFilter string) error {
	m, set, err := a.connectAndGetSet(ctx, name)
	if err != nil {
		return err
	}
	now := time.Now().UTC().Format(time.RFC3339Nano)
	if clusterFilter == "" {
		if err = m.patchAnnotation(ctx, set, addonsv1.ReapplyAnnotation, now); err == nil {
			a.out.printf(plain, "%s will be applied again", set.Reference())
		}
		return err
	}
	_, members, err := loadMembers(ctx, m, set, clusterFilter)
	if err != nil {
		return err
	}
	if len(members) > 1 {
		return errors.Errorf("several namespaces have a Cluster named %s: use --cluster NAMESPACE/NAME", clusterFilter)
	}
	binding := members[0].Binding
	if binding == nil {
		return errors.Errorf("%s has not been applied to %s yet", set.Reference(), clusterFilter)
	}
	if err = m.patchAnnotation(ctx, binding.DeepCopy(), addonsv1.ReapplyAnnotation, now); err == nil {
		a.out.printf(plain, "%s will be applied again on %s", set.Reference(), clusterFilter)
	}
	return err
}
