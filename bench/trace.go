package main

import (
	"log"
	"slices"
	"time"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// logRequests logs each request to the management cluster or to t that began after start, with its times relative to start.
func (e *benchmarkEnv) logRequests(start time.Time, t *target) {
	requests := append(e.managementLink.Requests(), t.link.Requests()...)
	slices.SortFunc(requests, func(a, b framework.Request) int { return a.Time.Compare(b.Time) })
	for _, r := range requests {
		if r.Time.After(start) {
			log.Printf("%5d ms to %5d ms  %d %-6s %s",
				r.Time.Sub(start).Milliseconds(), max(0, r.ResponseTime.Sub(start).Milliseconds()), r.Status, r.Method, r.Path)
		}
	}
}
