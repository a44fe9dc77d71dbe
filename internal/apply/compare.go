package apply

import (
	"context"
	"slices"
	"time"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

// comparisonDryRunTimeout keeps a webhook that hangs from delaying the writes that follow a comparison.
const comparisonDryRunTimeout = 5 * time.Second

// CompareObjects reads the object of each write and compares it with the manifest. It returns the results in the same
// order, and changes nothing.
func (a *Applier) CompareObjects(ctx context.Context, writes []changeset.Write) []changeset.Comparison {
	results := make([]changeset.Comparison, len(writes))
	dryRunApplier := a.WithDryRun()
	runConcurrently(len(writes), func(i int) {
		var err error
		if results[i], err = dryRunApplier.compareObject(ctx, writes[i]); err != nil {
			results[i].Err = classifyWriteError(writes[i], err)
		}
	})
	return results
}

func (a *Applier) compareObject(ctx context.Context, write changeset.Write) (changeset.Comparison, error) {
	op := &writeOperation{applier: a, write: write}
	// A previous manager's fields include defaults, which must not count as applied.
	op.write.Takeovers = nil
	if err := op.readObject(ctx); err != nil {
		return changeset.Comparison{}, err
	}
	result := changeset.Comparison{State: *op.write.Live}
	if op.current == nil {
		return result, nil
	}
	result.Comparison = op.current.pair.Compare()
	isUncertain := func(difference merge.Difference) bool {
		// A missing field may be one that the cluster's schema lacks.
		return !difference.IsCertain || (a.DropUnknown && difference.Manager == "")
	}
	if certain := slices.DeleteFunc(slices.Clone(result.Differences), isUncertain); len(certain) > 0 || len(result.Differences) == 0 {
		result.Differences = certain
		return result, nil
	}
	var err error
	write.Live = op.write.Live
	result.Differences, err = a.excludeServerChanges(ctx, op, write, result.Differences)
	return result, err
}

// inspectExisting returns the result of a CreateOnly write whose object exists.
func (op *writeOperation) inspectExisting(ctx context.Context) (changeset.Result, error) {
	op.stateBeforeWrite = op.write.Live
	result := op.newResult(changeset.Unchanged, *op.write.Live)
	if result.CreatedByManager || !op.write.Policy.FirstWrite {
		return result, nil
	}
	write := op.write
	write.CreateOnly = false
	comparison, err := op.applier.WithDryRun().compareObject(ctx, write)
	// If the server cannot tell whether it caused a difference, the object still counts as found.
	if len(comparison.Differences) > 0 || err == nil {
		result.Differs = len(comparison.Differences) > 0
		return result, nil
	}
	return changeset.Result{}, err
}

// excludeServerChanges removes the differences that the server itself makes to the manifest, by defaulting, formatting
// or admission. op has read the object.
func (a *Applier) excludeServerChanges(ctx context.Context, op *writeOperation, write changeset.Write, differences []merge.Difference) ([]merge.Difference, error) {
	ctx, cancel := context.WithTimeout(ctx, comparisonDryRunTimeout)
	defer cancel()
	updated, err := (&writeOperation{applier: a, write: write}).applyObject(ctx)
	if err == nil {
		content, err := decodeContent(updated.DryRunBody)
		if differences = op.current.pair.ExcludeExpected(differences, content); err != nil || len(differences) == 0 {
			return nil, err
		}
	} else if class := classifyWriteError(write, err).Class; class == changeset.Transient || class == changeset.Waiting {
		return differences, err
	}
	// Admission may change an object only when it is created. The server returns such an object only if its name is free.
	renamed := write.Object.WithName(write.Key.Name[:min(len(write.Key.Name), maxProbeNameLength)] + probeNameSuffix)
	created, err := op.sendDryRun(ctx, op.newCreateRequest(renamed))
	if err != nil {
		return differences, nil // The object is valid only under its own name, so the update has decided.
	}
	content, err := decodeContent(created.Body)
	return op.current.pair.ExcludeExpected(differences, content), err
}

// The name in the dry run of a create fits every kind, of which CronJob has the lowest limit.
const (
	probeNameSuffix    = "0dry-run"
	maxProbeNameLength = 52 - len(probeNameSuffix)
)
