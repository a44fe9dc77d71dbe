package apply

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
)

// maxFailedRemovals limits the dry runs that one write spends on fields which turn out not to be the cause.
const maxFailedRemovals = 32

var (
	listIndexPattern = regexp.MustCompile(`\[\d+\]`)
	// schemaPathPattern matches the path in a custom resource's oneOf, anyOf or not error, which has no field.
	schemaPathPattern = regexp.MustCompile(`"([^"]*)" must (?:not )?validate`)
)

// isCausedByLiveObject reports whether the manifest on its own has none of the validation errors in invalidErr.
func (op *writeOperation) isCausedByLiveObject(ctx context.Context, invalidErr error) bool {
	causes := listCauses(invalidErr)
	if !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool { return cause.Field != "" }) {
		return false
	}
	ownCauses := formatCauseIDs(listCauses(op.validateAsNew(ctx, op.write.Object)))
	return !slices.ContainsFunc(formatCauseIDs(causes), func(id string) bool { return slices.Contains(ownCauses, id) })
}

// formatCauseIDs identifies causes without list indexes, which change when an item is removed.
func formatCauseIDs(causes []metav1.StatusCause) (ids []string) {
	for _, cause := range causes {
		ids = append(ids, listIndexPattern.ReplaceAllString(cause.Field+": "+cause.Message, "[]"))
	}
	return ids
}

// exclusionSearch removes from a merged object the fields that the manifest's choices exclude, such as the other
// members of a union. The server's errors only show where to look, so a dry run confirms each removal.
type exclusionSearch struct {
	op           *writeOperation
	content      manifest.Tree
	causes       []metav1.StatusCause
	failureCount int
}

// clearExcludedFields returns merged without the fields that cause invalidErr, or that error if there are none.
func (op *writeOperation) clearExcludedFields(ctx context.Context, merged manifest.Tree, invalidErr error) (manifest.Tree, error) {
	if !op.isCausedByLiveObject(ctx, invalidErr) {
		return nil, invalidErr
	}
	search := &exclusionSearch{op: op, content: merged, causes: listCauses(invalidErr)}
	for len(search.causes) > 0 {
		removed, err := search.removeFirstEffective(ctx, search.listCandidates())
		if err != nil || !removed {
			return nil, cmp.Or(err, invalidErr)
		}
	}
	return search.content, nil
}

// listCandidates returns the candidates of every cause. A broken reference is last: the server also reports one for a
// valid reference to an invalid item, such as a volume with two sources.
func (s *exclusionSearch) listCandidates() []merge.Candidate {
	pair := s.op.current.pair.WithContent(s.content)
	var candidates, lastCandidates []merge.Candidate
	for _, cause := range s.causes {
		path := cause.Field
		if match := schemaPathPattern.FindStringSubmatch(cause.Message); match != nil {
			path = match[1]
		}
		if cause.Type == metav1.CauseTypeFieldValueNotFound {
			lastCandidates = append(lastCandidates, pair.ListCandidates(path)...)
		} else {
			candidates = append(candidates, pair.ListCandidates(path)...)
		}
	}
	return append(candidates, lastCandidates...)
}

// removeFirstEffective removes the first candidate, or a part of it, whose removal resolves a cause and adds none.
func (s *exclusionSearch) removeFirstEffective(ctx context.Context, candidates []merge.Candidate) (removed bool, err error) {
	for _, candidate := range candidates {
		if s.failureCount >= maxFailedRemovals {
			break
		}
		content := candidate.Remove()
		_, err := s.op.sendDryRun(ctx, s.op.newUpdateRequest(content))
		if err != nil && !isRejection(err) {
			return false, err
		}
		causes := listCauses(err)
		if (err != nil && (!apierrors.IsInvalid(err) || len(causes) == 0)) || !isProperSubset(formatCauseIDs(causes), formatCauseIDs(s.causes)) {
			s.failureCount++
			continue
		}
		failureCount := s.failureCount
		removed, err := s.removeFirstEffective(ctx, candidate.ListChildren())
		if s.failureCount = failureCount; !removed {
			s.content, s.causes = content, causes
		}
		return true, err
	}
	return false, nil
}

func isProperSubset(subset, set []string) bool {
	return len(subset) < len(set) && !slices.ContainsFunc(subset, func(id string) bool { return !slices.Contains(set, id) })
}
