package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/cli/workloads"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/management"
)

type diffCommand struct {
	app     *app
	files   *fileFlags
	cluster *string
	timeout *time.Duration
	output  outputFormat
}

// difference is one change, issue or note, with the clusters that it applies to.
type difference struct {
	Object   string           `json:"object,omitempty"`
	Action   changeset.Action `json:"action,omitempty"`
	Diff     string           `json:"diff,omitempty"`
	Issue    string           `json:"problem,omitempty"`
	Note     string           `json:"note,omitempty"`
	Clusters []string         `json:"clusters"`
}

func (a *app) newDiffCommand() *cobra.Command {
	c := &diffCommand{app: a}
	cmd := &cobra.Command{
		Use:   "diff SET [-f PATH]",
		Short: "Show the changes that a set would make on each cluster",
		Long: "Show the changes that a set would make on each cluster, including deletions, using a server-side dry run.\n" +
			"Clusters with the same change are listed together, and secret values are masked.\n\n" +
			"The exit code is 0 if nothing would change, 1 if something would, and 2 if something would fail\nor could not be compared.",
		Example: a.formatExamples(
			"# Show the changes that a new version of the manifests would make",
			"$ diff calico -f calico-new.yaml",
			"# Show the pending changes on a paused cluster",
			"$ diff calico --cluster prod-1"),
		Args: requireOneArg,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	c.files, c.cluster, c.output = addFileFlags(cmd), addClusterFlag(cmd), addOutputFlag(cmd)
	c.timeout = cmd.Flags().Duration("timeout", time.Minute, "Wait at most this long for each cluster. Zero means no timeout")
	return cmd
}

func (c *diffCommand) run(ctx context.Context, name string) error {
	m, set, err := c.app.connectAndGetSet(ctx, name)
	if err != nil {
		return err
	}
	// A set with an invalid selector selects no cluster, which would be reported as no change.
	if _, _, err := management.ParseSelectors(set); err != nil {
		return errors.Wrap(err, set.Reference().String())
	}
	set = desiredstate.WithoutRollout(set)
	var reader client.Reader = m
	if c.files.hasPaths() {
		if reader, err = c.overlayFiles(ctx, m, set); err != nil {
			return err
		}
	}
	snapshot, members, err := loadMembers(ctx, reader, set, *c.cluster)
	if err != nil {
		return err
	}
	sets, err := m.listVisibleSets(ctx, set.GetNamespace())
	if err != nil {
		return err
	}
	found := make([][]difference, len(members))
	err = workloads.ForEach(members, func(i int, member management.Member) (err error) {
		if found[i], err = c.diffCluster(ctx, snapshot, member, filterSetsForCluster(sets, member)); err != nil {
			found[i] = []difference{{Issue: err.Error()}}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return c.printResult(groupDifferences(members, found), len(members), snapshot.resolver.Sources.Err())
}

// filterSetsForCluster returns the sets whose namespace allows them to select the cluster of member.
func filterSetsForCluster(sets []addonsv1.Set, member management.Member) []addonsv1.Set {
	return slices.DeleteFunc(slices.Clone(sets), func(set addonsv1.Set) bool {
		return set.GetNamespace() != "" && set.GetNamespace() != member.Target.Key.Cluster.Namespace
	})
}

func (c *diffCommand) diffCluster(ctx context.Context, snapshot *managementSnapshot, member management.Member, sets []addonsv1.Set) ([]difference, error) {
	target := member.Target
	if target.UnknownReason != "" {
		return nil, errors.New("the cluster was not compared: " + target.UnknownReason)
	}
	if target.Selection != management.Selected && !target.ShouldUninstall() {
		return nil, nil
	}
	ctx, cancel := withTimeout(ctx, *c.timeout)
	defer cancel()
	conn, err := workloads.Connect(ctx, snapshot.resolver.Sources, target.Key.Cluster)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	record := member.Record()
	desired := snapshot.resolver.ComputeDesiredState(target, record, conn.Version())
	if desired.Blocked != nil {
		return nil, errors.New(desired.Blocked.Message)
	}
	peers, err := snapshot.resolver.FindPeerSets(ctx, target, sets, desiredstate.Workload{UID: conn.ClusterUID, ServerVersion: conn.Version()})
	if err != nil {
		return nil, err
	}
	preview, err := engine.DryRun(ctx, conn, engine.SyncRequest{
		Desired: desired.State, Cluster: target.Key.Cluster.String(), Record: record, Peers: peers.ListUnresolved(), PeerResolver: peers,
	})
	if err != nil {
		return nil, err
	}
	return listDifferences(preview)
}

func listDifferences(preview engine.Preview) ([]difference, error) {
	var found []difference
	for _, issue := range preview.Issues {
		switch {
		case issue.Reason == addonsv1.DriftedReason:
			found = append(found, difference{Note: issue.Message})
		case issue.Failed:
			found = append(found, difference{Issue: issue.Message})
		default:
			// The controller would wait and then continue. The dry run does not include those later changes.
			found = append(found, difference{Issue: "some objects were not compared: " + issue.Message})
		}
	}
	for _, source := range preview.OutdatedSources {
		found = append(found, difference{Note: source + " has the ApplyOnce strategy, so its changes are not applied"})
	}
	for _, warning := range preview.Warnings {
		found = append(found, difference{Note: warning})
	}
	for _, change := range preview.Changes {
		diff, err := formatDiff(change)
		if err != nil {
			return nil, errors.Wrap(err, change.Key.String())
		}
		if diff != "" || change.Action != changeset.Configured {
			found = append(found, difference{Object: change.Key.String(), Action: change.Action, Diff: diff})
		}
	}
	return found, nil
}

// groupDifferences merges equal differences, where found[i] belongs to members[i]. The result is sorted by
// descending cluster count, and differences with the same clusters are adjacent.
func groupDifferences(members []management.Member, found [][]difference) []difference {
	var differences []difference
	index := map[[5]string]int{}
	for i, member := range members {
		for _, d := range found[i] {
			key := [...]string{d.Object, string(d.Action), d.Diff, d.Issue, d.Note}
			if _, seen := index[key]; !seen {
				index[key], differences = len(differences), append(differences, d)
			}
			differences[index[key]].Clusters = append(differences[index[key]].Clusters, member.DisplayName())
		}
	}
	slices.SortStableFunc(differences, func(a, b difference) int {
		if len(a.Clusters) != len(b.Clusters) {
			return len(b.Clusters) - len(a.Clusters)
		}
		return slices.Compare(a.Clusters, b.Clusters)
	})
	return differences
}

// printResult prints the differences and returns the result of the command.
// sourceErr is the error, if any, from reading an input in the management cluster.
func (c *diffCommand) printResult(differences []difference, clusterCount int, sourceErr error) error {
	if c.output.isStructured() {
		if err := writeItems(c.app.streams.Out, c.output, differences); err != nil {
			return err
		}
	}
	changed, failed := map[string]bool{}, map[string]bool{}
	for i, d := range differences {
		if !c.output.isStructured() {
			if i == 0 || !slices.Equal(d.Clusters, differences[i-1].Clusters) {
				c.app.out.printf(bold, "=== %s: %s", formatCount(len(d.Clusters), "cluster"), summarizeNames(d.Clusters))
			}
			c.printDifference(d)
		}
		for _, cluster := range d.Clusters {
			if d.Issue != "" {
				failed[cluster] = true
			} else if d.Object != "" {
				changed[cluster] = true
			}
		}
	}
	summary := fmt.Sprintf("%d of %s would change", len(changed), formatCount(clusterCount, "cluster"))
	switch {
	case len(failed) > 0:
		return errors.Errorf("%s, and %d would fail or could not be compared", summary, len(failed))
	case sourceErr != nil:
		return errors.Wrap(sourceErr, "the comparison is incomplete")
	case len(changed) > 0:
		return failureError(summary)
	}
	c.app.log.printf(green, "%s", summary)
	return nil
}

func (c *diffCommand) printDifference(d difference) {
	switch {
	case d.Issue != "":
		c.app.out.printf(red, "failed: %s", d.Issue)
	case d.Note != "":
		c.app.out.printf(yellow, "note: %s", d.Note)
	default:
		c.app.out.printf(bold, "%s would be %s", d.Object, d.Action)
	}
	colors := map[byte]color{'+': green, '-': red}
	for line := range strings.Lines(d.Diff) {
		c.app.out.printf(colors[line[0]], "%s", strings.TrimSuffix(line, "\n"))
	}
}
