package differential_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (r *round) formatFailures() (reports []string) {
	add := func(f failure, description string) {
		body := strings.ReplaceAll(strings.TrimSpace(description+"\n"+f.detail), "\n", "\n    ")
		reports = append(reports, fmt.Sprintf("FAILURE (-seed=%d -round=%d): %s\n    %s\n", *seed, r.number, f.category, body))
	}
	for _, h := range r.histories {
		if h.failure != nil {
			add(*h.failure, h.String())
		}
	}
	for _, f := range r.failures {
		add(f, "")
	}
	return reports
}

// summary counts what the rounds have generated and found.
type summary struct {
	roundCount, historyCount                   int
	installerCounts, editCounts, failureCounts map[string]int
}

func newSummary() *summary {
	s := &summary{installerCounts: map[string]int{}, editCounts: map[string]int{}, failureCounts: map[string]int{}}
	for _, i := range installers {
		s.installerCounts[string(i)] = 0
	}
	for _, name := range []string{dropObject, addCRDVersion, removeCRDVersion} {
		s.editCounts[name] = 0
	}
	for _, t := range listEditTypes() {
		s.editCounts[t.name] = 0
	}
	for _, t := range handEditTypes {
		s.editCounts[t.name] = 0
	}
	return s
}

func (s *summary) addRound(r *round) {
	s.roundCount++
	s.historyCount += len(r.histories)
	for _, h := range r.histories {
		s.installerCounts[string(h.installer)]++
		for _, e := range slices.Concat(h.edits[:], h.handEdits[:]) {
			if e.typeName != "" {
				s.editCounts[e.typeName]++
			}
		}
		if h.failure != nil {
			s.failureCounts[h.failure.category]++
		}
	}
	for _, f := range r.failures {
		s.failureCounts[f.category]++
	}
}

func (s *summary) listMissingCoverage() (names []string) {
	for _, counts := range []map[string]int{s.installerCounts, s.editCounts} {
		names = append(names, filter(slices.Sorted(maps.Keys(counts)), func(name string) bool { return counts[name] == 0 })...)
	}
	return names
}

func (s *summary) String() string {
	return fmt.Sprintf("Seed %d: %d rounds, %d histories\nInstallers:\n%sEdits:\n%sFailures:\n%s",
		*seed, s.roundCount, s.historyCount, formatCounts(s.installerCounts), formatCounts(s.editCounts), formatCounts(s.failureCounts))
}

func formatCounts(counts map[string]int) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%8d %s\n", counts[name], name)
	}
	return text.String()
}
