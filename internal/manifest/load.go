package manifest

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// Source is a group of files that load or fail together. Name is empty for files on disk.
type Source struct {
	Name      string
	Files     []File
	Sensitive bool
}

// Load returns the objects of source in input order, without identical duplicates.
// On failure it returns no objects and an error of type Errors.
func Load(source Source) ([]*Object, error) {
	objects, errs := LoadPartial(source)
	objects, conflicts := Deduplicate(objects, KeyAsWritten)
	for _, conflict := range conflicts {
		errs = append(errs, conflict)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return objects, nil
}

// LoadPartial returns every valid object of source, including duplicates, and an *Error for each parse failure.
func LoadPartial(source Source) ([]*Object, Errors) {
	var usage sourceUsage
	documents := splitSource(source, &usage)
	parseDocuments(documents, &usage)
	if err := usage.checkLimits(); err != nil {
		// The documents parsed before the limit was reached depend on scheduling, so their results are discarded.
		return nil, Errors{&Error{Origin: source.origin(), Err: err}}
	}
	var objects []*Object
	var errs Errors
	for _, d := range documents {
		objects = append(objects, d.objects...)
		errs = append(errs, d.errs...)
	}
	return objects, errs
}

func (s Source) origin() Origin {
	if s.Name == "" {
		return Origin{Source: "the input"}
	}
	return Origin{Source: s.Name}
}

// parseDocuments parses documents on all cores. To bound memory, the documents being parsed at any one time have at
// most MaxDocumentEntries entries in total.
func parseDocuments(documents []*document, usage *sourceUsage) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	entryBudget := semaphore.NewWeighted(MaxDocumentEntries)
	for _, d := range documents {
		if len(d.errs) > 0 {
			continue
		}
		_ = entryBudget.Acquire(context.Background(), d.entryCount) // Acquire fails only if its context is done.
		group.Go(func() error {
			defer entryBudget.Release(d.entryCount)
			if usage.checkLimits() == nil {
				d.parse()
			}
			return nil
		})
	}
	_ = group.Wait() // Errors are recorded in each document.
}
