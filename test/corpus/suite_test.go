// Package corpus_test installs third-party bundles on new API servers. The CORPUS environment variable is the
// directory that contains the bundles.
package corpus_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/test/framework"
)

var (
	ctx        = context.Background()
	corpusDir  = os.Getenv("CORPUS")
	testEnv    *framework.Environment
	management *framework.Management
	manager    *framework.Manager
)

func TestCorpus(t *testing.T) {
	if corpusDir == "" {
		t.Skip("CORPUS is not set to a directory of bundles")
	}
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(5 * time.Minute)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	SetDefaultConsistentlyDuration(3 * time.Second)
	SetDefaultConsistentlyPollingInterval(200 * time.Millisecond)
	RunSpecs(t, "Corpus")
}

var _ = BeforeSuite(func() {
	testEnv = must(framework.Start(ctx, framework.Options{}))
	DeferCleanup(testEnv.Close)
	management = testEnv.Management
	manager = must(management.StartManager(ctx, framework.ManagerOptions{}))
})

var _ = AfterEach(func() {
	Expect(manager.ReadLog()).NotTo(Or(ContainSubstring("panic"), ContainSubstring("DATA RACE")))
})

// listAddonDirs returns the subdirectories of addons/, relative to corpusDir.
func listAddonDirs() (bundleDirs []string) {
	GinkgoHelper()
	for _, entry := range must(os.ReadDir(filepath.Join(corpusDir, "addons"))) {
		if entry.IsDir() {
			bundleDirs = append(bundleDirs, filepath.Join("addons", entry.Name()))
		}
	}
	Expect(bundleDirs).NotTo(BeEmpty())
	return bundleDirs
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
