package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// runDevelopmentLoop streams the manager's log to standard output, and rebuilds and restarts the manager for each line
// of standard input. The clusters keep their state.
func (d *demo) runDevelopmentLoop(ctx context.Context) error {
	logFile, err := os.Open(d.manager.LogFile)
	if err != nil {
		return errors.WithStack(err)
	}
	defer logFile.Close()
	fmt.Print("\n==> Press Enter to rebuild and restart the manager\n")
	enterPressed := notifyOnEachLine(os.Stdin)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-enterPressed:
			if err := d.rebuildManager(ctx); err != nil {
				fmt.Println(err)
			}
		case <-time.After(200 * time.Millisecond):
			if _, err := io.Copy(os.Stdout, logFile); err != nil {
				return errors.WithStack(err)
			}
		}
	}
}

// rebuildManager builds and restarts the manager. If the build fails, the old manager keeps running.
func (d *demo) rebuildManager(ctx context.Context) error {
	fmt.Println("==> Rebuilding the manager")
	if _, err := framework.BuildManager(ctx); err != nil {
		return err
	}
	if err := d.manager.Stop(); err != nil {
		fmt.Println(err)
	}
	return d.manager.Restart(ctx)
}

// notifyOnEachLine returns a channel that receives a value for each line of input.
func notifyOnEachLine(input io.Reader) <-chan struct{} {
	lineRead := make(chan struct{})
	go func() {
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			lineRead <- struct{}{}
		}
	}()
	return lineRead
}
