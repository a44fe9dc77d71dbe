package remote

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// decodeChunks reads a stream that arrives in chunks, and returns each event as a line.
func decodeChunks(t *testing.T, chunks ...string) (events []string, err error) {
	readers := make([]io.Reader, len(chunks))
	for i, chunk := range chunks {
		readers[i] = strings.NewReader(chunk)
	}
	body := &limitedReader{ctx: t.Context(), limiter: newReadLimiter(), body: io.MultiReader(readers...)}
	err = readEvents(body, func(eventType apiwatch.EventType, object []byte) (bool, error) {
		events = append(events, fmt.Sprintf("%s %s", eventType, object))
		return false, nil
	})
	return events, err
}

func TestReadEventsIsIndependentOfChunkBoundaries(t *testing.T) {
	g := NewWithT(t)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var stream string
		var expected []string
		for i := range 1 + random.IntN(6) {
			object := fmt.Sprintf(`{"data":"%d%s"}`, i, strings.Repeat(`}\n`, random.IntN(1<<random.IntN(14))))
			stream += `{"type":"ADDED","object":` + object + "}" + []string{"", "\n", "\r\n  "}[random.IntN(3)]
			expected = append(expected, "ADDED "+object)
		}
		var chunks []string
		for stream != "" {
			size := min(len(stream), 1+random.IntN(1<<random.IntN(16)))
			chunks, stream = append(chunks, stream[:size]), stream[size:]
		}
		events, err := decodeChunks(t, chunks...)
		g.Expect(events).To(Equal(expected), "seed %d", seed)
		g.Expect(err).To(MatchError(io.EOF), "seed %d", seed)
	}
}

func TestReadEventsResetsFieldsBetweenEvents(t *testing.T) {
	events, _ := decodeChunks(t, `{"type":"DELETED","object":{"a":1}}{"object":{}}{"type":"ADDED"}`)
	NewWithT(t).Expect(events).To(Equal([]string{`DELETED {"a":1}`, " {}", "ADDED "}))
}

func TestReadEventsReturnsAnErrorEventAsAnError(t *testing.T) {
	g := NewWithT(t)
	events, err := decodeChunks(t, `{"type":"ERROR","object":{"kind":"Status","reason":"Expired","code":410}}{"type":"ADDED","object":{}}`)
	g.Expect(events).To(BeEmpty())
	g.Expect(err).To(MatchError(apierrors.IsResourceExpired, "IsResourceExpired"))
}
