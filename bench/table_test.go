package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTableShowsMediansAndRatiosToResourceSet(t *testing.T) {
	results := newTable(listBuiltInImplementations())
	for _, seconds := range []float64{9, 0.5, 0.25} {
		results.addResult("Edit", implResourceSet, result{value: seconds})
	}
	results.addResult("Edit", implUpstream, result{value: 600, isLowerBound: true})
	results.addResult("Requests", implResourceSet, result{value: 0})
	results.addResult("Requests", implBaseline, result{value: 1})
	results.addResult("Requests", implBaseline, result{value: 2})
	NewWithT(t).Expect(results.String()).To(Equal(`| | floor | resourceset | upstream |
|---|--:|--:|--:|
| Edit |  | 0.5 | > 600 (> 1200×) |
| Requests | 1.5 | 0 |  |
`))
}

func TestTableShowsRangesAndManagerColumns(t *testing.T) {
	o := &options{managers: []managerBinary{{name: "release"}}}
	results := newTable(o.listColumns())
	results.showRanges = true
	for _, seconds := range []float64{9, 0.5, 0.25} {
		results.addResult("Edit", implResourceSet, result{value: seconds})
		results.addResult("Edit", "release", result{value: 2 * seconds})
	}
	results.addResult("Edit", implUpstream, result{value: 600, isLowerBound: true})
	results.addResult("Edit", implUpstream, result{value: 200})
	NewWithT(t).Expect(results.String()).To(Equal(`| | resourceset | release | upstream |
|---|--:|--:|--:|
| Edit | 0.5 [0.25, 9] | 1 [0.5, 18] (2×) | > 400 [200, > 600] (> 800×) |
`))
}
