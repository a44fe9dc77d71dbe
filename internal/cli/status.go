package cli

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/status"
)

type statusCommand struct {
	app           *app
	cluster       *string
	allNamespaces *bool
	watch         bool
	wait          *enumFlag
	timeout       *time.Duration
	output        outputFormat

	printedRows []statusRow
}

func (a *app) newStatusCommand() *cobra.Command {
	c := &statusCommand{app: a}
	cmd := &cobra.Command{
		Use:   "status [SET]",
		Short: "Show the status of sets on their clusters",
		Long: "Show the status of sets on their clusters, with failures first.\n" +
			"Clusters in the same state share a row, unless you specify -o.",
		Example: a.formatExamples(
			"# Show all sets in all namespaces",
			"$ status -A",
			"# Show all sets on one cluster",
			"$ status --cluster prod-1",
			"# Wait until the current sources are applied and their objects are healthy, for example in a CI pipeline",
			"$ status calico --wait=ready --timeout 10m"),
		Args: allowOneArg,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.cluster, c.allNamespaces, c.timeout, c.output = addClusterFlag(cmd), addAllNamespacesFlag(cmd), addTimeoutFlag(cmd), addOutputFlag(cmd, "wide")
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "Print the status again whenever it changes")
	c.wait = addEnumFlag(cmd, "wait", "", "Wait until the current sources are applied or, with ready, until their objects are also healthy", "applied", "ready")
	cmd.Flags().Lookup("wait").NoOptDefVal = "applied"
	return cmd
}

func (c *statusCommand) run(ctx context.Context, args []string) error {
	m, err := c.app.newManagementClient()
	if err != nil {
		return err
	}
	if *c.allNamespaces {
		m.namespace = ""
		if len(args) > 0 {
			return errors.New("a set name cannot be used with -A: specify its namespace with -n")
		}
	}
	if c.wait.value == "" {
		*c.timeout = 0
	}
	var rows []statusRow
	err = c.app.pollUntilDone(ctx, *c.timeout, func(ctx context.Context) (bool, error) {
		latestRows, err := c.fetchRows(ctx, m, args)
		if err != nil {
			return false, err
		}
		rows = latestRows
		return c.reportProgress(rows)
	})
	c.app.log.showProgressf("")
	var failure failureError
	if c.watch || (err != nil && (rows == nil || !errors.As(err, &failure))) {
		return c.ignoreWatchInterrupt(ctx, err)
	}
	if printErr := c.printRows(rows); printErr != nil {
		return printErr
	}
	return err
}

// ignoreWatchInterrupt returns nil if --watch without --wait was interrupted, which is how it normally ends. Otherwise it returns err.
func (c *statusCommand) ignoreWatchInterrupt(ctx context.Context, err error) error {
	if ctx.Err() != nil && c.watch && c.wait.value == "" {
		return nil
	}
	return err
}

// reportProgress prints rows if --watch is set and they have changed, and reports whether the command is done.
func (c *statusCommand) reportProgress(rows []statusRow) (bool, error) {
	if c.watch && (c.printedRows == nil || !reflect.DeepEqual(rows, c.printedRows)) {
		if c.printedRows != nil && !c.output.isStructured() {
			c.app.out.clearScreen()
		}
		c.printedRows = rows
		if err := c.printRows(rows); err != nil {
			return false, err
		}
	}
	if c.wait.value == "" {
		return !c.watch, nil
	}
	if len(rows) == 0 {
		return false, errors.New("there is no set to wait for")
	}
	remaining := slices.DeleteFunc(slices.Clone(rows), c.meetsWaitCondition)
	if len(remaining) == 0 {
		return true, verifySourcesApplied(rows)
	}
	if !c.watch {
		c.app.log.showProgressf("Waiting for %d of %d statuses; %s: %s", len(remaining), len(rows), remaining[0].Set, remaining[0].Message)
	}
	return false, nil
}

// verifySourcesApplied returns a failureError if all rows meet the --wait condition but the current sources are not
// applied: no Cluster is selected, or ApplyOnce skips a change.
func verifySourcesApplied(rows []statusRow) error {
	if !slices.ContainsFunc(rows, func(r statusRow) bool { return r.Cluster != "" }) {
		return failureError("nothing was applied: no Cluster is selected")
	}
	if i := slices.IndexFunc(rows, func(r statusRow) bool { return r.hasOutdatedSource }); i >= 0 {
		return failureError(fmt.Sprintf("an edit is not applied: cluster %s has an earlier version of an ApplyOnce source of %s; run reapply to apply the edit",
			rows[i].Cluster, rows[i].Set))
	}
	return nil
}

func (c *statusCommand) meetsWaitCondition(r statusRow) bool {
	return r.State == status.PhaseReady || r.State == phaseIdle || (r.isApplied && c.wait.value == "applied")
}

func (c *statusCommand) fetchRows(ctx context.Context, m managementClient, args []string) ([]statusRow, error) {
	sets, scope := make([]addonsv1.Set, 1), snapshotScope{namespace: m.namespace, cluster: *c.cluster}
	var err error
	if len(args) == 0 {
		sets, err = m.listVisibleSets(ctx, m.namespace)
	} else if sets[0], err = m.getSet(ctx, args[0]); err == nil {
		scope.namespace, scope.set = sets[0].GetNamespace(), sets[0].GetName()
	}
	if err != nil {
		return nil, err
	}
	snapshot, err := newManagementSnapshot(ctx, m, scope)
	if err != nil {
		return nil, err
	}
	if *c.cluster != "" && !snapshot.hasCluster(*c.cluster) {
		return nil, errors.Errorf("Cluster/%s not found", *c.cluster)
	}
	rows, err := snapshot.listRows(ctx, sets, *c.cluster, assumeUpToDate)
	// Reading and rendering the sources is expensive, so it is done only when all rows appear to meet the --wait condition.
	if err == nil && c.wait.value != "" && !slices.ContainsFunc(rows, func(r statusRow) bool { return !c.meetsWaitCondition(r) }) {
		return snapshot.listRows(ctx, sets, *c.cluster, compareWithSources)
	}
	return rows, err
}

func (c *statusCommand) printRows(rows []statusRow) error {
	if c.output.isStructured() {
		if c.watch && c.output.flag.value == "yaml" {
			c.app.out.printf(plain, "---")
		}
		return writeItems(c.app.streams.Out, c.output, rows)
	}
	if len(rows) == 0 {
		c.app.log.printf(plain, "No sets found.")
		return nil
	}
	var t table
	addRow := func(textColor color, cells ...string) {
		if !*c.allNamespaces {
			cells = cells[1:]
		}
		t.addRow(textColor, cells...)
	}
	if c.output.flag.value == "wide" {
		addRow(bold, "NAMESPACE", "SET", "CLUSTER", "STATE", "REVISION", "REASON", "MESSAGE")
		for _, r := range rows {
			addRow(phaseColors[r.State], dashIfEmpty(r.Namespace), r.Set, dashIfEmpty(r.Cluster), string(r.State), dashIfEmpty(r.Revision), r.Reason, r.Message)
		}
	} else {
		addRow(bold, "NAMESPACE", "SET", "STATE", "COUNT", "CLUSTERS", "MESSAGE")
		for _, group := range groupRows(rows) {
			addRow(phaseColors[group.row.State], dashIfEmpty(group.row.Namespace), group.row.Set, string(group.row.State),
				fmt.Sprintf("%d/%d", len(group.clusters), group.totalClusterCount), dashIfEmpty(summarizeNames(group.clusters)), group.row.Message)
		}
	}
	t.printTo(c.app.out)
	return nil
}

func dashIfEmpty(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
