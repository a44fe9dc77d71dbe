package remote

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// EventHandler handles one watch event. The object is valid only until it returns.
type EventHandler func(eventType apiwatch.EventType, object []byte) (done bool, err error)

// StreamEvents sends a watch request and calls handleEvent for each event, until it returns done or an error, or the
// stream ends.
func (c *Connection) StreamEvents(ctx context.Context, request Request, handleEvent EventHandler) error {
	return c.streamResponse(ctx, request, func(_ *http.Response, body *limitedReader) error { return readEvents(body, handleEvent) })
}

func readEvents(body *limitedReader, handleEvent EventHandler) error {
	// An idle watch blocks on one byte and has no decoder, whose buffers grow to the size of the largest event.
	firstByte := make([]byte, 1)
	for {
		if _, err := io.ReadFull(body, firstByte); err != nil {
			return errors.Wrap(err, "the watch ended")
		}
		if done, err := readEventBatch(firstByte, body, handleEvent); done || err != nil {
			return err
		}
	}
}

type eventDecoder struct {
	decoder jsontext.Decoder
	event   struct {
		Type   apiwatch.EventType `json:"type"`
		Object jsontext.Value     `json:"object"`
	}
}

var eventDecoderPool = sync.Pool{New: func() any { return &eventDecoder{} }}

// maxPooledDecoderBytes is the most input that a decoder may have read and still be returned to eventDecoderPool.
const maxPooledDecoderBytes = 256 << 10

// readEventBatch decodes events from prefix followed by body, until no part of another event is buffered.
func readEventBatch(prefix []byte, body *limitedReader, handleEvent EventHandler) (done bool, err error) {
	d, _ := eventDecoderPool.Get().(*eventDecoder)
	d.decoder.Reset(io.MultiReader(bytes.NewReader(prefix), body), live.LenientJSONOptions())
	for hasInput := true; hasInput; hasInput = len(bytes.TrimSpace(d.decoder.UnreadBuffer())) > 0 {
		d.event.Type, d.event.Object = "", d.event.Object[:0]
		if err := json.UnmarshalDecode(&d.decoder, &d.event); err != nil {
			return false, errors.Wrap(err, "the watch ended")
		}
		if d.event.Type == apiwatch.Error {
			statusErr := &apierrors.StatusError{}
			_ = json.Unmarshal(d.event.Object, &statusErr.ErrStatus)
			return false, statusErr
		}
		if done, err := handleEvent(d.event.Type, d.event.Object); done || err != nil {
			return done, err
		}
		body.releaseBytes()
	}
	if d.decoder.InputOffset() <= maxPooledDecoderBytes {
		eventDecoderPool.Put(d)
	}
	return false, nil
}
