package cli

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/engine"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

// progressReporter prints the progress and the result of apply and delete.
type progressReporter struct {
	app    *app
	output outputFormat

	mu           sync.Mutex
	actions      []objectAction
	printedCount int
}

// objectAction is an item in the output of apply and delete.
type objectAction struct {
	Object string           `json:"object"`
	Action changeset.Action `json:"action"`
}

// ObserveResult implements apply.Observer.
func (r *progressReporter) ObserveResult(_ context.Context, target changeset.Target, result changeset.Result) {
	if result.Err != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.actions = append(r.actions, objectAction{target.Key.String(), result.Action})
	r.app.log.showProgressf("%s changed; %s %s", formatCount(len(r.actions), "object"), target.Key, result.Action)
}

// flushActions prints the actions of the last sync. It sorts them by object, because they complete in random order.
func (r *progressReporter) flushActions() {
	r.app.log.showProgressf("")
	unprinted := r.actions[r.printedCount:]
	slices.SortFunc(unprinted, func(a, b objectAction) int { return strings.Compare(a.Object, b.Object) })
	r.printedCount = len(r.actions)
	if r.output.isStructured() {
		return
	}
	for _, action := range unprinted {
		r.app.out.printf(plain, "%s %s", action.Object, action.Action)
	}
}

func (r *progressReporter) showIssues(issues []plan.Issue) {
	if len(issues) > 0 {
		r.app.log.showProgressf("Waiting for %s; %s", formatCount(len(issues), "issue"), issues[0].Message)
	}
}

// printSummary prints the remaining issues and returns the result of the command.
// err is the error that stopped the syncs, or nil if they finished.
func (r *progressReporter) printSummary(result engine.SyncResult, issues []plan.Issue, err error) error {
	r.flushActions()
	if r.output.isStructured() {
		if err := writeItems(r.app.streams.Out, r.output, r.actions); err != nil {
			return err
		}
	}
	for _, field := range result.DroppedFields {
		r.app.log.printf(yellow, "%s: the unknown field was dropped", field)
	}
	for _, warning := range result.Warnings {
		r.app.log.printf(yellow, "warning: %s", warning)
	}
	for _, issue := range issues {
		r.app.log.printf(plain, "%s", issue.Message)
	}
	switch {
	case err != nil:
		return err
	case len(issues) > 0:
		return failureError("the command failed with " + formatCount(len(issues), "issue"))
	}
	r.app.log.printf(green, "%s changed, %d in the inventory", formatCount(len(r.actions), "object"), len(result.Record.Objects))
	return nil
}
