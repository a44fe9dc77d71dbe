package cli_test

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// commandResult is the output and the exit code of a command.
type commandResult struct {
	Out, Err string
	Code     int
}

func newCommand(kubeconfig, stdin string, args ...string) *exec.Cmd {
	cmd := exec.Command(binaryPath, append([]string{"-n", namespace}, args...)...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(os.Environ(), "KUBECONFIG="+kubeconfig)
	return cmd
}

func runCommand(cmd *exec.Cmd) commandResult {
	GinkgoHelper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Expect(cmd.Start()).To(Succeed())
	_ = cmd.Wait() // The caller checks the exit code.
	GinkgoWriter.Printf("%s: exit %d\n%.3000s%s\n", cmd.Args[1:], cmd.ProcessState.ExitCode(), &stdout, &stderr)
	Expect(stdout.String()+stderr.String()).NotTo(ContainSubstring("\x1b"), "output to a pipe must not contain escape sequences")
	return commandResult{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// runCLI runs the CLI against the management cluster.
func runCLI(args ...string) commandResult { return runWithStdin("", args...) }

// runWithStdin runs the CLI against the management cluster with stdin as its standard input.
func runWithStdin(stdin string, args ...string) commandResult {
	GinkgoHelper()
	return runCommand(newCommand(management.KubeconfigFile, stdin, args...))
}

// runOnWorkload runs the CLI against the workload cluster.
func runOnWorkload(stdin string, args ...string) commandResult {
	GinkgoHelper()
	return runCommand(newCommand(workload.KubeconfigFile, stdin, args...))
}

// runOffline runs the CLI with a kubeconfig that refers to no cluster.
func runOffline(stdin string, args ...string) commandResult {
	GinkgoHelper()
	return runCommand(newCommand(writeTempFile("kubeconfig", "current-context: missing\n"), stdin, args...))
}

// runWithForbiddenRequests is like runWithStdin, but each request for which matches returns true fails with Forbidden.
func runWithForbiddenRequests(matches func(framework.Request) bool, stdin string, args ...string) commandResult {
	GinkgoHelper()
	link := must(management.NewLink(0))
	link.SetHook(rejectRequests(http.StatusForbidden, matches))
	return runCommand(newCommand(must(testEnv.WriteKubeconfig(link.Config())), stdin, args...))
}

// startCLI starts the CLI in the background, and kills it at the end of the spec.
func startCLI(kubeconfig, stdin string, args ...string) *gexec.Session {
	GinkgoHelper()
	session := must(gexec.Start(newCommand(kubeconfig, stdin, args...), GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { session.Kill().Wait() })
	return session
}

// exitWith matches a commandResult that has the exit code and whose output matches every pattern.
func exitWith(code int, patterns ...string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveField("Code", code)}
	for _, pattern := range patterns {
		matchers = append(matchers, WithTransform(func(r commandResult) string { return r.Out + r.Err }, MatchRegexp(pattern)))
	}
	return And(matchers...)
}

func writeTempFile(name, text string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}
