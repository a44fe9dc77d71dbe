package e2e_test

import (
	"fmt"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// formatCondition returns the condition of conditionType as "Status Reason: message". It returns "" if the condition is
// missing or its observedGeneration is less than generation.
func formatCondition(conditions []metav1.Condition, conditionType string, generation int64) string {
	condition := meta.FindStatusCondition(conditions, conditionType)
	if condition == nil || condition.ObservedGeneration < generation {
		return ""
	}
	return fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message)
}

// haveCondition matches a result of formatCondition that starts with prefix, such as "False Conflict", and contains all
// substrings.
func haveCondition(prefix string, substrings ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix(prefix)}
	for _, substring := range substrings {
		matchers = append(matchers, ContainSubstring(substring))
	}
	return And(matchers...)
}

// havePhase is like haveCondition, but for a result of rolloutFixture.getPhase.
func havePhase(phase string, substrings ...string) types.GomegaMatcher {
	return haveCondition(phase, substrings...)
}
