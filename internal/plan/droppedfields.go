package plan

import (
	"slices"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

func (p *planner) listDroppedFields() []string {
	var fields []string
	for key, entry := range p.inventory {
		for _, path := range entry.DroppedFields {
			fields = append(fields, key.String()+": "+path)
		}
	}
	slices.Sort(fields)
	return fields
}

// WritesWithDroppedFields returns a write, to be sent as a dry run, for each object of a Reconcile source that was
// applied without some of its fields.
func (f *FinalPhase) WritesWithDroppedFields() []changeset.Write {
	p := f.planner
	var writes []changeset.Write
	for key, entry := range p.inventory {
		desired := p.objects[key]
		if len(entry.DroppedFields) > 0 && desired != nil && !desired.source.isApplyOnce && !desired.notApplied {
			writes = append(writes, p.newWrite(desired, entry))
		}
	}
	return writes
}

// RecordDryRunResult takes the result of one of WritesWithDroppedFields, and reports whether the object must be
// applied again.
func (f *FinalPhase) RecordDryRunResult(key manifest.Key, result changeset.Result) (applyPending bool) {
	entry := f.planner.inventory[key]
	if result.Err != nil {
		entry.ApplyPending = result.Err.Class == changeset.SchemaMismatch
	} else {
		entry.ApplyPending = !slices.Equal(entry.DroppedFields, result.DroppedFields)
	}
	return entry.ApplyPending
}
