package controllers

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func TestMinIntervalIsLongOnlyWhileManyClustersWait(t *testing.T) {
	const slow = time.Minute
	for name, c := range map[string]struct {
		memberDuration, expected time.Duration
		waiting                  int32
		rollout                  *addonsv1.Rollout
	}{
		"a fast aggregation":     {memberDuration: time.Millisecond, waiting: 1000, expected: 20 * time.Millisecond},
		"no waiting cluster":     {memberDuration: slow, expected: time.Second},
		"many waiting clusters":  {memberDuration: slow, waiting: 1000, expected: 3 * time.Second},
		"twice as many clusters": {memberDuration: slow, waiting: 2000, expected: 6 * time.Second},
		"few waiting clusters":   {memberDuration: slow, waiting: 10, expected: time.Second},
		"a rollout":              {memberDuration: slow, waiting: 2000, rollout: &addonsv1.Rollout{}, expected: time.Second},
	} {
		set := &addonsv1.ResourceSet{Spec: addonsv1.ResourceSetSpec{Rollout: c.rollout}}
		NewWithT(t).Expect(computeMinInterval(set, c.memberDuration, c.waiting)).To(Equal(c.expected), name)
	}
}
