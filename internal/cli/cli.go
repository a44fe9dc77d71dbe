// Package cli implements the commands of kubectl-resourceset: flags, output and exit codes.
// Rendering, planning and applying are done by the same packages that the controller uses.
package cli

import (
	"context"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// Exit codes.
const (
	exitOK = 0
	// exitFailure means that the command completed and reported findings, differences or failures.
	exitFailure = 1
	// exitError means that the command could not complete.
	exitError = 2
)

// failureError is an error that makes Run return exitFailure. An empty message is not printed.
type failureError string

func (e failureError) Error() string { return string(e) }

// app contains the streams and connection flags that all commands share.
type app struct {
	streams genericiooptions.IOStreams
	// programName is the command that the user typed: "kubectl resourceset" or "clusterctl resourceset".
	programName string
	configFlags *genericclioptions.ConfigFlags
	// out writes results to standard output, and log writes progress, warnings and errors to standard error.
	out, log *console
}

// Run executes the command line in args and returns the exit code. args[0] is the path of the program.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	a := &app{
		streams: streams, programName: "kubectl resourceset", configFlags: genericclioptions.NewConfigFlags(true),
		out: newConsole(streams.Out), log: newConsole(streams.ErrOut),
	}
	if strings.HasPrefix(filepath.Base(args[0]), "clusterctl-") {
		a.programName = "clusterctl resourceset"
	}
	root := a.newRootCommand()
	root.SetArgs(args[1:])
	err := root.ExecuteContext(ctx)
	var failure failureError
	switch {
	case err == nil:
		return exitOK
	case errors.As(err, &failure):
		if failure != "" {
			a.log.printf(red, "%s", err)
		}
		return exitFailure
	default:
		a.log.printf(red, "error: %s", err)
		return exitError
	}
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   strings.ReplaceAll(a.programName, " ", "-"),
		Short: "Apply add-ons to Cluster API workload clusters",
		Long: "Apply add-ons to Cluster API workload clusters.\n\n" +
			"The exit code is 0 for success, 1 for findings, differences or failures, and 2 for an error.",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: a.programName},
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: rejectEmptyFlags,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.SetIn(a.streams.In)
	root.SetOut(a.streams.Out)
	root.SetErr(a.streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return errors.Errorf("%s; see %s --help", err, cmd.CommandPath())
	})
	// kubectl's --cluster selects a kubeconfig entry. It is removed, because here --cluster names a Cluster object.
	// --context selects the kubeconfig entry instead.
	a.configFlags.ClusterName = nil
	a.configFlags.AddFlags(root.PersistentFlags())
	root.AddCommand(a.newCreateCommand(), a.newCheckCommand(), a.newDiffCommand(), a.newApplyCommand(), a.newDeleteCommand(), a.newStatusCommand(), a.newReapplyCommand(), a.newRolloutCommand(), a.newMigrateCommand())
	a.addCompletions(root)
	return root
}

// rejectEmptyFlags returns an error for a flag with an empty value, which usually comes from an unset shell variable.
// If it were treated as absent, the command would act on every cluster, or on the current context and namespace.
func rejectEmptyFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		if slices.Contains(values, "") {
			err = errors.Errorf("--%s is empty: specify a value or omit the flag", flag.Name)
		}
	})
	return err
}

// formatExamples indents lines and replaces each "$ " with programName.
func (a *app) formatExamples(lines ...string) string {
	return "  " + strings.ReplaceAll(strings.Join(lines, "\n  "), "$ ", a.programName+" ")
}

// requireOneArg returns the command's usage line as an error unless there is exactly one argument.
func requireOneArg(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.Errorf("usage: %s", cmd.UseLine())
	}
	return nil
}

func allowOneArg(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return requireOneArg(cmd, args)
}
