package framework

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	startTimeout = 5 * time.Minute
	stopTimeout  = 40 * time.Second
	pollInterval = 50 * time.Millisecond
)

// Process is a child process whose output is written to a log file. It is not safe for concurrent use.
type Process struct {
	// LogFile is the path of the file with the standard output and standard error of all runs.
	LogFile string

	binary    string
	env, args []string
	cmd       *exec.Cmd
	exited    chan struct{}
}

// StartProcess starts binary as a child process, which Close kills. env is appended to the inherited environment variables.
func (e *Environment) StartProcess(binary string, env []string, args ...string) (*Process, error) {
	logFile, err := e.WriteFile(filepath.Base(binary)+"-*.log", nil)
	if err != nil {
		return nil, err
	}
	p := &Process{LogFile: logFile, binary: binary, env: env, args: args}
	if err := p.start(); err != nil {
		return nil, err
	}
	e.addCleanup(p.Kill)
	return p, nil
}

func (p *Process) start() error {
	log, err := os.OpenFile(p.LogFile, os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return errors.WithStack(err)
	}
	defer log.Close()
	cmd := newDetachedCommand(p.binary, p.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), p.env...), log, log
	if err := cmd.Start(); err != nil {
		return errors.WithStack(err)
	}
	cancelCleanup, err := runOnParentExit(`kill -9 "$1"`, strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		_ = cmd.Process.Kill()
		return err
	}
	exited := make(chan struct{})
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Stop reads the exit status from ProcessState.
		cancelCleanup()
		close(exited)
	}()
	return nil
}

// newDetachedCommand returns a command with its own process group. The child then does not receive the terminal's
// SIGINT, so the parent controls the shutdown order.
func newDetachedCommand(binary string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// runOnParentExit starts a shell that runs script, with arg as $1, when this process exits for any reason. The shell
// blocks on a pipe that the kernel closes on exit. Unlike Pdeathsig, this is not specific to Linux.
func runOnParentExit(script, arg string) (cancelCleanup func(), err error) {
	cmd := newDetachedCommand("sh", "-c", "read -r _; "+script, "sh", arg)
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, errors.WithStack(err)
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.WithStack(err)
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}, nil
}

// PID returns the process ID of the current run.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// IsRunning reports whether the process is still running.
func (p *Process) IsRunning() bool { return !isClosed(p.exited) }

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Stop sends SIGTERM and waits for the process to exit. It returns an error unless the process exits with code 0
// within stopTimeout. It does nothing if the process has already exited.
func (p *Process) Stop() error {
	if !p.IsRunning() {
		return nil
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(stopTimeout, p.Kill).Stop()
	<-p.exited
	if !p.cmd.ProcessState.Success() {
		return p.withLogTail(errors.Errorf("the process terminated with %s", p.cmd.ProcessState))
	}
	return nil
}

// ReadLog returns the contents of LogFile.
func (p *Process) ReadLog() string {
	log, err := os.ReadFile(p.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

func (p *Process) withLogTail(err error) error {
	log := p.ReadLog()
	return errors.Errorf("%s: %v; the log ends with:\n%s", filepath.Base(p.binary), err, log[max(0, len(log)-4000):])
}

// WaitFor polls check until it returns nil, for at most startTimeout. It fails immediately if the process exits.
// The error includes the tail of the log.
func (p *Process) WaitFor(ctx context.Context, check func(context.Context) error) error {
	var lastErr error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		if !p.IsRunning() {
			return false, errors.Errorf("the process terminated with %s", p.cmd.ProcessState)
		}
		lastErr = check(ctx)
		return lastErr == nil, nil
	})
	if err != nil {
		return p.withLogTail(errors.Wrapf(err, "the process did not become ready (last error: %v)", lastErr))
	}
	return nil
}

// WaitForOK waits until a GET of url returns status 200.
func (p *Process) WaitForOK(ctx context.Context, client *http.Client, url string) error {
	return p.WaitFor(ctx, func(ctx context.Context) error {
		_, err := httpGet(ctx, client, url)
		return err
	})
}

func httpGet(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", errors.WithStack(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", errors.WithStack(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", errors.Errorf("GET %s returned %s: %s", url, response.Status, body)
	}
	return string(body), errors.WithStack(err)
}
