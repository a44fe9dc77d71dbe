package tools

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

// runGoCommand runs go with args in dir and returns its trimmed standard output.
func runGoCommand(ctx context.Context, dir string, args ...string) (string, error) {
	// The Makefile and releases also disable cgo, so no C compiler is needed and all builds share cache entries.
	cgo := "CGO_ENABLED=0"
	if slices.Contains(args, "-race") {
		cgo = "CGO_ENABLED=1"
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), cgo)
	out, err := RunCommand(cmd)
	return strings.TrimSpace(out), err
}

// RunCommand runs cmd to completion and returns its standard output. The error includes its standard error.
func RunCommand(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	return string(out), errors.Wrapf(err, "%s %s:\n%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), &stderr)
}

// withBuildLock calls build while holding a file lock that prevents other processes from building binary.
func withBuildLock(binary string, build func() error) error {
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return errors.WithStack(err)
	}
	lock, err := os.Create(binary + ".lock")
	if err != nil {
		return errors.WithStack(err)
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return errors.Wrapf(err, "failed to lock %s", lock.Name())
	}
	return build()
}

// showProgress periodically prints the elapsed time of a build to standard error, until stop is called.
func showProgress(description string) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		start := time.Now()
		for delay := 3 * time.Second; ; delay = 20 * time.Second {
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
				fmt.Fprintf(os.Stderr, "Building %s: %s\n", description, time.Since(start).Round(time.Second))
			}
		}
	}()
	return stop
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
