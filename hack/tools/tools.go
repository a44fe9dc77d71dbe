// Package tools builds the programs that the Makefile, the tests, the demo and the benchmark run.
//
// Each subdirectory is a module that pins the versions of some tools. A tool is built on first use and stored in the
// user's cache directory under a hash of its go.mod and Go files, so checkouts share the binary and a change rebuilds it.
package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pkg/errors"
)

// Tool is the name of a pinned program.
type Tool string

// The pinned tools.
const (
	Etcd              Tool = "etcd"
	APIServer         Tool = "kube-apiserver"
	ControllerManager Tool = "kube-controller-manager"
	Kubectl           Tool = "kubectl"
	Clusterctl        Tool = "clusterctl"
	Core              Tool = "core"
	ControllerGen     Tool = "controller-gen"
	Linter            Tool = "golangci-lint"
	AlertEvaluator    Tool = "evaluate-alerts"
)

const clusterAPIModule = "sigs.k8s.io/cluster-api"

// buildSpec describes how to build a tool.
type buildSpec struct {
	// module is the subdirectory of hack/tools that pins the tool.
	module string
	pkg    string
	// versionModule is the module whose version the tool reports. The linker sets that version in versionPackages.
	versionModule   string
	versionPackages []string
	// generateModule, if set, writes to the empty directory dir a module that is built instead of the pinned module.
	generateModule func(ctx context.Context, module, dir string) error
}

func (t Tool) getBuildSpec() (buildSpec, error) {
	switch t {
	case Etcd:
		return buildSpec{module: "servers", pkg: "go.etcd.io/etcd/server/v3"}, nil
	case APIServer, ControllerManager, Kubectl:
		versionPackages := []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"}
		return buildSpec{
			module: "servers", pkg: "k8s.io/kubernetes/cmd/" + string(t),
			versionModule: "k8s.io/kubernetes", versionPackages: versionPackages,
		}, nil
	case Clusterctl:
		return buildSpec{
			module: "capi", pkg: clusterAPIModule + "/cmd/clusterctl",
			versionModule: clusterAPIModule, versionPackages: []string{clusterAPIModule + "/version"},
		}, nil
	case Core:
		return buildSpec{
			module: "capi", pkg: ".", generateModule: generateCoreModule,
			versionModule: clusterAPIModule, versionPackages: []string{clusterAPIModule + "/version"},
		}, nil
	case ControllerGen:
		return buildSpec{module: "gen", pkg: "sigs.k8s.io/controller-tools/cmd/controller-gen"}, nil
	case Linter:
		return buildSpec{module: "lint", pkg: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint"}, nil
	case AlertEvaluator:
		return buildSpec{module: "alerts", pkg: "."}, nil
	}
	return buildSpec{}, errors.Errorf("the tool %q is unknown", t)
}

// Path returns the path of the tool's binary. It builds a tool that is not cached, and prints progress to standard error.
func (t Tool) Path(ctx context.Context) (string, error) {
	spec, err := t.getBuildSpec()
	if err != nil {
		return "", err
	}
	module, err := CheckoutPath("hack", "tools", spec.module)
	if err != nil {
		return "", err
	}
	cacheDir, err := getCacheDir(module)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(cacheDir, string(t))
	if fileExists(binary) {
		return binary, nil
	}
	return binary, withBuildLock(binary, func() error { return spec.buildBinary(ctx, module, binary) })
}

// Run runs the tool with args and returns what RunCommand returns. env is appended to this process's environment.
func (t Tool) Run(ctx context.Context, env []string, args ...string) (string, error) {
	binary, err := t.Path(ctx)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append(os.Environ(), env...)
	return RunCommand(cmd)
}

func (spec buildSpec) buildBinary(ctx context.Context, module, binary string) error {
	if fileExists(binary) { // Another process built it while this one waited for the lock.
		return nil
	}
	defer showProgress(filepath.Base(binary) + " (first use only; this can take several minutes)")()
	ldflags, err := spec.computeLDFlags(ctx, module)
	if err != nil {
		return err
	}
	if spec.generateModule != nil {
		dir, err := os.MkdirTemp("", "resourceset-tool-")
		if err != nil {
			return errors.WithStack(err)
		}
		defer os.RemoveAll(dir)
		if err := spec.generateModule(ctx, module, dir); err != nil {
			return err
		}
		module = dir
	}
	temporaryPath := binary + ".partial"
	if _, err := runGoCommand(ctx, module, "build", "-ldflags", ldflags, "-o", temporaryPath, spec.pkg); err != nil {
		return err
	}
	return errors.WithStack(os.Rename(temporaryPath, binary))
}

func (spec buildSpec) computeLDFlags(ctx context.Context, module string) (string, error) {
	flags := "-s -w"
	if spec.versionModule == "" {
		return flags, nil
	}
	version, err := runGoCommand(ctx, module, "list", "-m", "-f", "{{.Version}}", spec.versionModule)
	if err != nil {
		return "", err
	}
	major, rest, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	for _, versionPackage := range spec.versionPackages {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s", versionPackage, version, major, minor)
	}
	return flags, nil
}

// getCacheDir returns the directory for the binaries of module. Its name depends on the platform and on module's go.mod and
// Go files.
func getCacheDir(module string) (string, error) {
	goFiles, err := fs.Glob(os.DirFS(module), "*.go")
	if err != nil {
		return "", errors.WithStack(err)
	}
	hash := sha256.New()
	for _, name := range append(goFiles, "go.mod") {
		content, err := os.ReadFile(filepath.Join(module, name))
		if err != nil {
			return "", errors.WithStack(err)
		}
		hash.Write(content)
	}
	cacheDir, err := os.UserCacheDir()
	if err != nil {
		return "", errors.WithStack(err)
	}
	name := fmt.Sprintf("%s-%s-%s-%x", filepath.Base(module), runtime.GOOS, runtime.GOARCH, hash.Sum(nil)[:6])
	return filepath.Join(cacheDir, "capi-resourceset", name), nil
}
