package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/internal/cli/migrate"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

type migrateCommand struct {
	app                  *app
	files                *fileFlags
	all, dryRun, inPlace bool
	allNamespaces        *bool
	upstreamFieldManager string
	timeout              *time.Duration
}

func (a *app) newMigrateCommand() *cobra.Command {
	c := &migrateCommand{app: a}
	cmd := &cobra.Command{
		Use:   "migrate (NAME | --all | -f PATH)",
		Short: "Migrate ClusterResourceSets to ResourceSets",
		Long: "Migrate the ClusterResourceSets in a management cluster to ResourceSets.\n" +
			"No source is deleted, no ApplyOnce source is applied again, and no object in a workload cluster changes.\n" +
			"You can interrupt the command and run it again.\n\n" +
			"With -f, the command rewrites manifests instead. It preserves comments and variables, and does not connect to a cluster.",
		Example: a.formatExamples(
			"# Preview the migration in all namespaces, and then run it",
			"$ migrate --all -A --dry-run",
			"$ migrate --all -A",
			"# Rewrite the cluster templates in a directory",
			"$ migrate -f templates/ --in-place"),
		Args: allowOneArg,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.files, c.allNamespaces = addFileFlags(cmd), addAllNamespacesFlag(cmd)
	c.timeout = cmd.Flags().Duration("timeout", 2*time.Minute, "Wait at most this long for each set. Zero means no timeout")
	cmd.Flags().BoolVar(&c.all, "all", false, "Migrate every ClusterResourceSet in the namespace")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "Run the checks and print the results without changing anything")
	cmd.Flags().BoolVar(&c.inPlace, "in-place", false, "With -f, overwrite the files instead of printing the result")
	cmd.Flags().StringVar(&c.upstreamFieldManager, "upstream-field-manager", "manager",
		"Take over fields from this field manager, which is the name of the Cluster API controller's binary")
	cmd.MarkFlagsMutuallyExclusive("all", "filename")
	return cmd
}

func (c *migrateCommand) run(ctx context.Context, args []string) error {
	switch {
	case (len(args) > 0) == (c.all || c.files.hasPaths()):
		return errors.New("specify exactly one of NAME, --all and -f PATH")
	case *c.allNamespaces && !c.all:
		return errors.New("-A requires --all")
	case c.inPlace && (!c.files.hasPaths() || slices.Contains(c.files.paths, standardInput)):
		return errors.New("--in-place requires -f and cannot be used with standard input")
	case c.files.hasPaths():
		return c.rewriteFiles()
	}
	return c.migrateLiveSets(ctx, args)
}

func (c *migrateCommand) migrateLiveSets(ctx context.Context, args []string) error {
	m, err := c.app.newManagementClient()
	if err != nil {
		return err
	}
	if *c.allNamespaces {
		m.namespace = ""
	}
	migrator := migrate.Migrator{Client: m.Client, FieldManager: c.upstreamFieldManager, DryRun: c.dryRun}
	keys, err := c.listSetKeys(ctx, migrator, m.namespace, args)
	if err != nil {
		return wrapNoMatchError(err)
	}
	failureCount := 0
	for i, key := range keys {
		migrator.Report = func(line string) { c.app.out.printf(plain, "%s: %s", key, line) }
		setCtx, cancel := withTimeout(ctx, *c.timeout)
		err := migrator.Migrate(setCtx, key)
		cancel()
		if err != nil {
			c.app.log.printf(red, "%s: %s", key, err)
			failureCount++
		}
		if ctx.Err() != nil {
			return errors.New("the migration was interrupted: run the command again to continue")
		}
		// Stop here, because the same cause would leave the remaining sets paused too.
		if errors.Is(err, migrate.ErrPaused) {
			failureCount += len(keys[i+1:])
			break
		}
	}
	if failureCount > 0 {
		return failureError(formatCount(failureCount, "ClusterResourceSet") + " could not be migrated: fix the cause and run the command again")
	}
	if len(keys) == 0 {
		c.app.log.printf(plain, "No ClusterResourceSets found.")
	}
	return nil
}

func (c *migrateCommand) listSetKeys(ctx context.Context, migrator migrate.Migrator, namespace string, args []string) ([]client.ObjectKey, error) {
	if c.all {
		return migrator.ListSets(ctx, namespace)
	}
	key := client.ObjectKey{Namespace: namespace, Name: args[0]}
	return []client.ObjectKey{key}, errors.Wrap(migrator.CheckExists(ctx, key), key.String())
}

// rewriteFiles converts the manifests in the -f files. It changes no file unless all of them can be converted.
func (c *migrateCommand) rewriteFiles() error {
	files, err := c.files.readFiles(c.app.streams.In)
	if err != nil {
		return err
	}
	texts, setCounts := make([]string, len(files)), make([]int, len(files))
	var changed []manifest.File
	for i, file := range files {
		if texts[i], setCounts[i], err = migrate.RewriteFile(file); err != nil {
			return err
		}
		if !c.inPlace || setCounts[i] == 0 {
			continue
		}
		if strings.HasSuffix(file.Name, manifest.GzipSuffix) {
			return errors.Errorf("%s: --in-place does not write compressed files", file.Name)
		}
		changed = append(changed, manifest.File{Name: file.Name, Data: []byte(texts[i])})
	}
	if !c.dryRun {
		if err := overwriteFiles(changed); err != nil {
			return err
		}
	}
	for i, file := range files {
		c.app.log.printf(plain, "%s: %s", file.Name, formatCount(setCounts[i], "ClusterResourceSet"))
	}
	if !c.inPlace {
		_, err = io.WriteString(c.app.streams.Out, strings.Join(texts, "---\n"))
	}
	return errors.Wrap(err, "failed to write the output")
}
