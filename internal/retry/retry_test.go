package retry

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	errConflict  = apierrors.NewConflict(schema.GroupResource{}, "a", errors.New("modified"))
	errTransient = apierrors.NewServiceUnavailable("restarting")
	errPermanent = errors.New("permanent")
)

func TestOnErrorAndOnConflict(t *testing.T) {
	const ms = time.Millisecond
	for _, tc := range []struct {
		name string
		// results has the result of each expected call.
		results           []error
		expectedCallTimes []time.Duration
	}{
		{"success", []error{nil}, []time.Duration{0}},
		{"success after retries", []error{errConflict, errConflict, nil}, []time.Duration{0, 10 * ms, 30 * ms}},
		{"error that is not retriable", []error{errConflict, errTransient}, []time.Duration{0, 10 * ms}},
		{"cancelled context", []error{errConflict, context.Canceled}, []time.Duration{0, 10 * ms}},
		{"attempts exhausted", []error{errConflict, errConflict, errConflict, errConflict, errConflict},
			[]time.Duration{0, 10 * ms, 30 * ms, 70 * ms, 150 * ms}},
	} {
		for functionName, retry := range map[string]func(func() error) error{
			"OnConflict": OnConflict,
			"OnError": func(operation func() error) error {
				return OnError(func(err error) bool { return errors.Is(err, errConflict) }, operation)
			},
		} {
			t.Run(functionName+"/"+tc.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					g, startTime := NewWithT(t), time.Now()
					var callTimes []time.Duration
					err := retry(func() error {
						callTimes = append(callTimes, time.Since(startTime))
						return tc.results[min(len(callTimes), len(tc.results))-1]
					})
					g.Expect(errors.Is(err, tc.results[len(tc.results)-1])).To(BeTrue(), "got %v", err)
					g.Expect(callTimes).To(Equal(tc.expectedCallTimes))
					g.Expect(time.Since(startTime)).To(Equal(callTimes[len(callTimes)-1]), "no delay may follow the last call")
				})
			})
		}
	}
}

func TestOnErrorDoesNotRetrySuccess(t *testing.T) {
	g, callCount := NewWithT(t), 0
	g.Expect(OnError(func(error) bool { return true }, func() error {
		callCount++
		return nil
	})).To(Succeed())
	g.Expect(callCount).To(Equal(1))
}

func TestShortestDelay(t *testing.T) {
	for _, tc := range []struct{ a, b, expected time.Duration }{
		{1, 2, 1}, {2, 2, 2}, {0, 2, 2}, {-1, 2, 2}, {0, 0, 0}, {-1, 0, 0}, {-1, -2, 0},
	} {
		NewWithT(t).Expect(ShortestDelay(tc.a, tc.b)).To(Equal(tc.expected), "%+v", tc)
		NewWithT(t).Expect(ShortestDelay(tc.b, tc.a)).To(Equal(tc.expected), "%+v, swapped", tc)
	}
}
