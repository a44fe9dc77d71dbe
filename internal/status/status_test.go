package status_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/status"
)

func newRandomIssues(random *rand.Rand, count int) []plan.Issue {
	all := make([]plan.Issue, count)
	for i := range all {
		all[i] = plan.Issue{
			Reason: fmt.Sprint("Reason", random.IntN(3)), Failed: random.IntN(8) == 0,
			Message: fmt.Sprint(random.IntN(50), strings.Repeat("é\x1b[2J\n", random.IntN(600))),
		}
	}
	return all
}

func TestBindingStatusIsBoundedAndIndependentOfOrder(t *testing.T) {
	for seed := range uint64(100) {
		g, random := NewWithT(t), rand.New(rand.NewPCG(seed, 0))
		found, binding := newRandomIssues(random, 1+random.IntN(200)), &addonsv1.ResourceSetBinding{}
		binding.Status = status.ComputeBindingStatus(binding, status.BindingResult{Issues: found})
		random.Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
		g.Expect(status.ComputeBindingStatus(binding, status.BindingResult{Issues: found})).To(Equal(binding.Status), "seed %d", seed)

		message := status.GetCondition(binding.Status.Conditions, addonsv1.ResourcesAppliedCondition).Message
		g.Expect(len(binding.Status.Failures)).To(BeNumerically("<=", 20))
		g.Expect(len(message)).To(BeNumerically("<", 6000))
		g.Expect(utf8.ValidString(message) && !strings.ContainsAny(message, "\x1b\n")).To(BeTrue(), "seed %d", seed)
	}
}

func TestSetIsReadyOnlyIfEveryClusterIsReady(t *testing.T) {
	for seed := range uint64(500) {
		g, random := NewWithT(t), rand.New(rand.NewPCG(seed, 0))
		summary := status.SetSummary{Issues: newRandomIssues(random, random.IntN(6)/5)}
		all := summary.Issues
		for i := range random.IntN(5) {
			found := newRandomIssues(random, random.IntN(4)/2)
			computed := status.ComputeBindingStatus(&addonsv1.ResourceSetBinding{}, status.BindingResult{Issues: found, Health: &status.HealthResult{}})
			all = append(all[:len(all):len(all)], found...)
			summary.Clusters = append(summary.Clusters, status.ClusterState{
				Name: fmt.Sprint(i), Failures: computed.Failures,
				Applied: status.GetCondition(computed.Conditions, addonsv1.ResourcesAppliedCondition), Ready: status.GetCondition(computed.Conditions, addonsv1.ReadyCondition),
			})
		}
		expected := metav1.ConditionTrue
		for _, issue := range all {
			if issue.Failed {
				expected = metav1.ConditionFalse
			} else if expected == metav1.ConditionTrue {
				expected = metav1.ConditionUnknown
			}
		}
		computed := status.ComputeSetStatus(&addonsv1.ResourceSet{}, summary)
		g.Expect(status.GetCondition(computed.Conditions, addonsv1.ResourcesAppliedCondition).Status).To(Equal(expected), "seed %d", seed)
		g.Expect(status.GetCondition(computed.Conditions, addonsv1.ReadyCondition).Status).To(Equal(expected), "seed %d", seed)
		g.Expect(computed.Clusters.Applied + computed.Clusters.Waiting + computed.Clusters.Failed).To(Equal(computed.Clusters.Matched))
	}
}
