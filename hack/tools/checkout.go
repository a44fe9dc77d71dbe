package tools

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/pkg/errors"
)

// CheckoutPath returns the absolute path of elements in the checkout that contains the working directory.
func CheckoutPath(elements ...string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", errors.WithStack(err)
	}
	for !fileExists(filepath.Join(dir, "hack", "tools", "servers", "go.mod")) {
		if dir == filepath.Dir(dir) {
			return "", errors.New("the working directory is not in a checkout of ResourceSet")
		}
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, filepath.Join(elements...)), nil
}

// BuildTags is the build flag for the manager. It excludes gRPC's debug pages, the only code that looks up methods by
// name, so that the linker can remove unused methods. They are a fifth of the binary.
const BuildTags = "-tags=grpcnotrace"

// BuildProgram compiles a program of the checkout, such as "./cmd/kubectl-resourceset", to bin/name and returns its path.
// Go skips the build if the binary is up to date. If the caller was built with -race, so is the binary, in bin/race.
func BuildProgram(ctx context.Context, pkg, name string) (string, error) {
	root, err := CheckoutPath()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(root, "bin", name)
	args := []string{"build", BuildTags, "-ldflags=-w"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		binary, args = filepath.Join(root, "bin", "race", name), append(args, "-race")
	}
	return binary, withBuildLock(binary, func() error {
		defer showProgress(name)()
		_, err := runGoCommand(ctx, root, append(args, "-o", binary, pkg)...)
		return err
	})
}

// ClusterAPIPath returns the absolute path of elements in the Cluster API module that the manager is built with.
func ClusterAPIPath(ctx context.Context, elements ...string) (string, error) {
	root, err := CheckoutPath()
	if err != nil {
		return "", err
	}
	dir, err := downloadModule(ctx, root, clusterAPIModule)
	return filepath.Join(dir, filepath.Join(elements...)), err
}

// downloadModule downloads dependency, which the module in dir requires, and returns its directory.
func downloadModule(ctx context.Context, dir, dependency string) (string, error) {
	if _, err := runGoCommand(ctx, dir, "mod", "download", dependency); err != nil {
		return "", err
	}
	return runGoCommand(ctx, dir, "list", "-m", "-f", "{{.Dir}}", dependency)
}
