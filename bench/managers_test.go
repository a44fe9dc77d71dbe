package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// createManagerFiles changes to a temporary directory with the executable file "manager" and the regular file "data".
func createManagerFiles(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	t.Chdir(dir)
	g := NewWithT(t)
	g.Expect(os.WriteFile("manager", nil, 0o700)).To(Succeed())
	g.Expect(os.WriteFile("data", nil, 0o600)).To(Succeed())
	return dir
}

func TestManagersRunInTheSameExperimentsAsResourceSet(t *testing.T) {
	g := NewWithT(t)
	dir := createManagerFiles(t)
	o, err := parseOptions([]string{
		"--managers", "release=manager,variant=manager", "--contenders", "variant,resourceset", "--scenarios", strings.Join(listScenarios(), ","),
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(o.implementations).To(Equal([]string{"variant", implResourceSet, "release"}))
	g.Expect(o.findManagerPath("release")).To(Equal(filepath.Join(dir, "manager")))
	g.Expect(o.findManagerPath(implResourceSet)).To(BeEmpty())
	for _, exp := range listExperiments() {
		g.Expect(exp.shouldRun(o, "release")).To(Equal(exp.shouldRun(o, implResourceSet)), "scenarios %v", exp.scenarios)
	}
}

func TestInvalidManagersAreRejected(t *testing.T) {
	createManagerFiles(t)
	for value, expectedMessage := range map[string]string{
		"manager":             "does not have the form NAME=PATH",
		"=manager":            "does not have the form NAME=PATH",
		"floor=manager":       `"floor" is the name of a built-in implementation`,
		"a=manager,a=manager": `the name "a" is used more than once`,
		"a=missing":           "no such file",
		"a=data":              `the path for "a" is not an executable file`,
		"a=.":                 `the path for "a" is not an executable file`,
	} {
		_, err := parseOptions([]string{"--managers", value})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(expectedMessage)), "--managers %s", value)
	}
}
