package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
)

// modelHistory is the log of a model's operations and violations. It is safe for concurrent use.
type modelHistory struct {
	mu    sync.Mutex
	lines []string
}

// record appends a line, with the time in the format of the manager's log.
func (h *modelHistory) record(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lines = append(h.lines, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

// reportOnFailure adds the history to the spec's report, which shows it after a failure or with -ginkgo.v.
func (h *modelHistory) reportOnFailure(seed uint64) {
	DeferCleanup(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		AddReportEntry(fmt.Sprintf("Operation history of -model.seed=%d", seed), strings.Join(h.lines, "\n"), ReportEntryVisibilityFailureOrVerbose)
	})
}
