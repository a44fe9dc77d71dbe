// Package differential_test checks that a Reconcile set leaves an object as a fresh install of its current content
// would, whatever the object's history. Each round generates histories from a seed, plays them on one API server,
// creates only their final content on another, and compares the two. If the CORPUS environment variable is a directory
// of bundles, the objects in its addons/ directory are used in addition to the fixtures.
package differential_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/test/framework"
)

const (
	namespace         = "differential"
	defaultRoundCount = 7
)

var (
	seed          = flag.Uint64("seed", 1, "The seed from which the histories are generated.")
	onlyRound     = flag.Int("round", 0, "Run only the round with this number. Rounds are numbered from 1.")
	duration      = flag.Duration("duration", 0, "Start rounds for this duration, instead of running a fixed number.")
	settleTimeout = flag.Duration("settle-timeout", 5*time.Second, "How long a failure or a hand edit may last before it is reported.")

	ctx        = context.Background()
	management *framework.Management
	manager    *framework.Manager
	link       *framework.Link
	// historyServer gets every step of a history. freshServer gets only the final content, and dry runs.
	historyServer, freshServer *workloadServer
)

func TestDifferential(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(pollInterval)
	RunSpecs(t, "Differential")
}

var _ = BeforeSuite(func() {
	testEnv := must(framework.Start(ctx, framework.Options{Workloads: 2, Workload: framework.ServerOptions{NoWebhooks: true}}))
	DeferCleanup(testEnv.Close)
	management = testEnv.Management
	manager = must(management.StartManager(ctx, framework.ManagerOptions{}))
	historyServer, freshServer = newWorkloadServer(testEnv.Workloads[0]), newWorkloadServer(testEnv.Workloads[1])
	for _, server := range []*framework.Server{management.Server, historyServer.Server, freshServer.Server} {
		Expect(server.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
	}
	link = must(historyServer.NewLink(0))
	Expect(management.AddCluster(ctx, framework.NewCluster(namespace, "history", nil), link)).To(Succeed())
})

var _ = It("leaves objects that have a history as a fresh install would", func() {
	subjects, results := loadSubjects(), newSummary()
	DeferCleanup(func() {
		fmt.Print(results)
		if log := manager.ReadLog(); !manager.IsRunning() {
			fmt.Println("The manager has exited:", log[max(0, len(log)-8192):])
		}
	})
	for number, start := max(*onlyRound, 1), time.Now(); shouldRunRound(number, start); number++ {
		roundStart := time.Now()
		r := newRound(number)
		r.run(subjects)
		results.addRound(r)
		// Failures are printed at once, so that a long run can be read while it continues.
		failures := r.formatFailures()
		fmt.Printf("%sRound %d: %d histories, %d failures, %.1fs\n", strings.Join(failures, ""), number, len(r.histories), len(failures), time.Since(roundStart).Seconds())
	}
	Expect(manager.ReadLog()).NotTo(Or(ContainSubstring("panic"), ContainSubstring("DATA RACE")))
	Expect(results.failureCounts).To(BeEmpty(), "the failures are printed above")
	if results.roundCount >= defaultRoundCount {
		Expect(results.listMissingCoverage()).To(BeEmpty(), "the generator did not produce every installer and edit type")
	}
})

func shouldRunRound(number int, start time.Time) bool {
	switch {
	case *onlyRound > 0:
		return number == *onlyRound
	case *duration > 0:
		return time.Since(start) < *duration
	default:
		return number <= defaultRoundCount
	}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
