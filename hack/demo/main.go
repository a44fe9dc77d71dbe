// Command demo starts a management cluster, three workload clusters and the manager on 127.0.0.1, and applies the
// add-ons in examples/demo. On a terminal it runs until it is interrupted. Otherwise it verifies the result and exits.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"
)

func main() {
	develop := flag.Bool("develop", false, "The demo keeps running, streams the manager's log, and rebuilds the manager on Enter. Positional arguments are passed to the manager")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *develop, flag.Args())
	interrupted := ctx.Err() != nil
	stop()
	if err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, develop bool, managerFlags []string) error {
	d := &demo{managerFlags: managerFlags}
	defer d.close()
	for _, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Building the servers, the manager and the CLI", d.buildBinaries},
		{"Starting a management cluster and three workload clusters", d.startClusters},
		{"Starting the manager", d.startManager},
		{"Creating two sets", d.createSets},
		{"Labeling the Clusters and waiting for the add-ons", d.labelClustersAndWait},
		{"Verifying the result", d.showResult},
	} {
		fmt.Println("\n==>", step.title)
		start := time.Now()
		if err := step.run(ctx); err != nil {
			return err
		}
		fmt.Println("    took", time.Since(start).Round(10*time.Millisecond))
	}
	switch {
	case develop:
		d.printInstructions()
		return d.runDevelopmentLoop(ctx)
	case term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())):
		d.printInstructions()
		<-ctx.Done()
	}
	return nil
}
