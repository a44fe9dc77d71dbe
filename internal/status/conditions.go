package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
)

const (
	maxListLength     = 20
	maxJoinedMessages = 5
	// maxMessageBytes bounds the message of one issue. It is also the limit of an Event's note.
	maxMessageBytes = 1024
)

// TruncateMessage returns message as one printable line of at most maxMessageBytes. It removes the middle, because an
// API server names the field first, then prints its value, and gives the cause last.
func TruncateMessage(message string) string {
	message = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, message)
	if len(message) <= maxMessageBytes {
		return message
	}
	const gap, tail = " ... ", 300
	return strings.ToValidUTF8(message[:maxMessageBytes-tail-len(gap)]+gap+message[len(message)-tail:], "")
}

// sortIssues returns the distinct issues in order: failures, transient failures, waits, and then secondary waits.
func sortIssues(issues []plan.Issue) []plan.Issue {
	rank := func(issue plan.Issue) int {
		switch {
		case issue.Failed && !issue.Transient:
			return 0
		case issue.Failed:
			return 1
		case !issue.Secondary:
			return 2
		}
		return 3
	}
	issues = slices.Clone(issues)
	for i := range issues {
		issues[i].Message = TruncateMessage(issues[i].Message)
	}
	slices.SortFunc(issues, func(a, b plan.Issue) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Message, b.Message), strings.Compare(a.Reason, b.Reason))
	})
	return slices.Compact(issues)
}

// joinMessages joins the first few messages, and describes how many of total are omitted.
func joinMessages(messages []string, total int) string {
	shown := min(len(messages), maxJoinedMessages)
	text := strings.Join(messages[:shown], "; ")
	if total > shown {
		text += fmt.Sprintf("; and %d more", total-shown)
	}
	return text
}

func truncateList[T any](items []T) []T { return items[:min(len(items), maxListLength)] }

// setConditions returns old with updates applied. A condition whose status is unchanged keeps its transition time.
func setConditions(old []metav1.Condition, generation int64, updates ...metav1.Condition) []metav1.Condition {
	result := slices.Clone(old)
	for _, condition := range updates {
		condition.ObservedGeneration = generation
		meta.SetStatusCondition(&result, condition)
	}
	return result
}

func withType(conditionType string, condition metav1.Condition) metav1.Condition {
	condition.Type = conditionType
	return condition
}

func newPausedCondition(message string) metav1.Condition {
	if message == "" {
		return metav1.Condition{Type: addonsv1.PausedCondition, Status: metav1.ConditionFalse, Reason: addonsv1.NotPausedReason}
	}
	return metav1.Condition{Type: addonsv1.PausedCondition, Status: metav1.ConditionTrue, Reason: addonsv1.PausedReason, Message: message}
}

// GetCondition returns the condition of a type, or an empty condition.
func GetCondition(conditions []metav1.Condition, conditionType string) metav1.Condition {
	if condition := meta.FindStatusCondition(conditions, conditionType); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// HaveSameStatusAndReason reports whether two lists of conditions differ at most in messages and metadata.
func HaveSameStatusAndReason(a, b []metav1.Condition) bool {
	return slices.EqualFunc(a, b, func(x, y metav1.Condition) bool { return x.Status == y.Status && x.Reason == y.Reason })
}
