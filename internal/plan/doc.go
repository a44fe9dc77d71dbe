// Package plan decides what one set changes on one cluster. It does no I/O: its input is data, and its output is
// changeset operations and the record to store.
//
// A plan has four phases. Each is a type that only the results of the previous phase can produce, so a caller cannot
// prune before it has applied:
//
//	applyPhase := plan.New(input)                               // Writes
//	ownerPhase := applyPhase.RecordApplyResults(results, now)   // owner references to the root owner
//	prunePhase := ownerPhase.RecordPatchResults(results)        // Removals
//	finalPhase := prunePhase.RecordRemovalResults(results)      // health, watches and the record to store
//
// Package engine executes the operations of each phase.
package plan
