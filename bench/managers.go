package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// managerBinary is an entry of --managers: an implementation that differs from implResourceSet only in its binary.
type managerBinary struct {
	name string
	// path is absolute, so that it is never looked up in $PATH.
	path string
}

// parseManagers parses entries of the form NAME=PATH. Each NAME must be unique and each PATH an executable file.
func parseManagers(entries []string) ([]managerBinary, error) {
	var managers []managerBinary
	for _, entry := range entries {
		name, path, _ := strings.Cut(entry, "=")
		switch {
		case name == "" || path == "":
			return nil, errors.Errorf("--managers: %q does not have the form NAME=PATH", entry)
		case slices.Contains(listBuiltInImplementations(), name):
			return nil, errors.Errorf("--managers: %q is the name of a built-in implementation", name)
		case slices.ContainsFunc(managers, func(manager managerBinary) bool { return manager.name == name }):
			return nil, errors.Errorf("--managers: the name %q is used more than once", name)
		}
		absolutePath, err := filepath.Abs(path)
		if err != nil {
			return nil, errors.WithStack(err)
		}
		if _, err := exec.LookPath(absolutePath); err != nil {
			return nil, errors.Wrapf(err, "--managers: the path for %q is not an executable file", name)
		}
		managers = append(managers, managerBinary{name: name, path: absolutePath})
	}
	return managers, nil
}

// findManagerPath returns the path that --managers specifies for implementationName, or "" for a built-in implementation.
func (o *options) findManagerPath(implementationName string) string {
	for _, manager := range o.managers {
		if manager.name == implementationName {
			return manager.path
		}
	}
	return ""
}

// listColumns returns the names of all implementations in column order. The entries of --managers follow implResourceSet.
func (o *options) listColumns() []string {
	var columns []string
	for _, name := range listBuiltInImplementations() {
		columns = append(columns, name)
		if name == implResourceSet {
			for _, manager := range o.managers {
				columns = append(columns, manager.name)
			}
		}
	}
	return columns
}
