package apply

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// These bound what a server can add to a record for one object.
const (
	maxWarningCount  = 4
	maxWarningLength = 512
	// maxRedactedLength also bounds the time that redaction takes.
	maxRedactedLength = 8 * maxWarningLength
)

// redactWarnings returns the first distinct warnings about object, without its sensitive values.
func redactWarnings(object *manifest.Object, warnings []string) (redacted []string) {
	for _, warning := range slices.Compact(slices.Sorted(slices.Values(warnings))) {
		// The planner reports a duplicate list item itself.
		isReported := slices.ContainsFunc(object.DuplicateItems, func(item manifest.DuplicateItem) bool { return strings.HasPrefix("."+warning, item.Path+":") })
		if !isReported && len(redacted) < maxWarningCount {
			redacted = append(redacted, fmt.Sprintf("%.*s", maxWarningLength, object.Redact(warning[:min(len(warning), maxRedactedLength)])))
		}
	}
	return redacted
}
