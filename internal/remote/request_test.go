package remote

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestDecodeStatusError(t *testing.T) {
	for _, tc := range []struct {
		name, body, retryAfter string
		expectedMessage        string
		expectedDelaySeconds   int
	}{
		{"Status", `{"kind":"Status","code":500,"message":"overloaded"}`, "7", "overloaded", 7},
		{"other JSON", `{"message":"from a proxy"}`, "", "the server responded with 429 Too Many Requests", 0},
		{"HTML", `<p>from a proxy</p>`, "tomorrow", "the server responded with 429 Too Many Requests", 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, recorder := NewWithT(t), httptest.NewRecorder()
			recorder.Header().Set("Retry-After", tc.retryAfter)
			recorder.WriteHeader(http.StatusTooManyRequests)
			recorder.Body.WriteString(tc.body)
			err := decodeStatusError(recorder.Result())
			g.Expect(err).To(MatchError(tc.expectedMessage))
			g.Expect(extractStatusCode(err)).To(BeEquivalentTo(http.StatusTooManyRequests))
			delaySeconds, _ := apierrors.SuggestsClientDelay(err)
			g.Expect(delaySeconds).To(Equal(tc.expectedDelaySeconds))
		})
	}
}
