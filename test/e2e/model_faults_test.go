package e2e_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/felixge/httpsnoop"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// modelBurst makes a link reject requests.
type modelBurst struct {
	status            int
	retryAfterSeconds int
	writesOnly        bool
}

// modelFaults is the state of the faults that the hook of one link injects. It is safe for concurrent use.
type modelFaults struct {
	burst atomic.Pointer[modelBurst]
	// isFrozen stalls all requests and open watches. The link still answers TLS handshakes and HTTP/2 pings, as a proxy
	// in front of a frozen API server does.
	isFrozen atomic.Bool
	// onWrite receives the name of the object of each write, before the write is forwarded.
	onWrite atomic.Pointer[func(name string)]

	mu     sync.Mutex
	random *rand.Rand
}

func (f *modelFaults) reset() {
	f.burst.Store(nil)
	f.isFrozen.Store(false)
}

func (f *modelFaults) drawRandomFault() (roll, status int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.random.IntN(12), pickRandom(f.random, []int{401, 429, 500, 500})
}

// stallWhileFrozen returns when the link is not frozen, or when requestCtx is cancelled.
func (f *modelFaults) stallWhileFrozen(requestCtx context.Context) {
	_ = wait.PollUntilContextCancel(requestCtx, 50*time.Millisecond, true, func(context.Context) (bool, error) { return !f.isFrozen.Load(), nil })
}

// newHook returns the hook for the link to c. It passes deletes to the oracle, and injects the faults in c.faults.
func (m *model) newHook(c *modelCluster) framework.Hook {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		request, name := framework.NewRequest(r), path.Base(r.URL.Path)
		if request.IsWrite() && r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/namespaces/"+m.fixture.namespace+"/") {
			m.checkDelete(c, name)
		}
		if onWrite := c.faults.onWrite.Load(); onWrite != nil && request.IsWrite() {
			(*onWrite)(name)
		}
		c.faults.stallWhileFrozen(r.Context())
		w = httpsnoop.Wrap(w, httpsnoop.Hooks{Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(data []byte) (int, error) {
				c.faults.stallWhileFrozen(r.Context())
				return next(data)
			}
		}})
		if burst := c.faults.burst.Load(); burst != nil && (request.IsWrite() || !burst.writesOnly) {
			burst.respond(w)
			return
		}
		m.forwardWithRandomFault(c, w, r, forward)
	}
}

func (b *modelBurst) respond(w http.ResponseWriter) {
	if b.retryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(b.retryAfterSeconds))
	}
	framework.RespondWithError(w, b.status, "injected burst")
}

// forwardWithRandomFault injects errors, lost responses and expired watches while m.injectFaults is true.
func (m *model) forwardWithRandomFault(c *modelCluster, w http.ResponseWriter, r *http.Request, forward http.Handler) {
	request := framework.NewRequest(r)
	roll, status := c.faults.drawRandomFault()
	switch injectFaults := m.injectFaults.Load(); {
	case request.IsWatch() && roll < 2:
		expireWatch(w, r, forward, &m.injectFaults)
	case injectFaults && request.IsWrite() && roll == 0:
		framework.RespondWithError(w, status, "injected")
	case injectFaults && request.IsWrite() && roll == 1:
		framework.DropResponse(r, forward)
	default:
		forward.ServeHTTP(w, r)
	}
}

// expireWatch forwards a watch until injectFaults is true, and then ends it with 410 Expired, as an API server does
// after compaction.
func expireWatch(w http.ResponseWriter, r *http.Request, forward http.Handler, injectFaults *atomic.Bool) {
	watchCtx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		_ = wait.PollUntilContextCancel(watchCtx, 300*time.Millisecond, false, func(context.Context) (bool, error) { return injectFaults.Load(), nil })
		cancel()
	}()
	defer func() {
		// The reverse proxy panics to abort the response when the upstream watch ends.
		_ = recover()
		_, _ = io.WriteString(w, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`)
	}()
	forward.ServeHTTP(w, r.WithContext(watchCtx))
}
