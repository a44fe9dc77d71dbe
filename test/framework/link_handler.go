package framework

import (
	"net/http"
	"time"

	"github.com/felixge/httpsnoop"
)

func (l *Link) handleRequest(w http.ResponseWriter, r *http.Request) {
	entry, hook := l.recordRequestStart(r)
	defer l.recordRequestEnd(entry)
	w = httpsnoop.Wrap(w, httpsnoop.Hooks{WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
		return func(status int) {
			l.recordResponse(entry, status)
			next(status)
		}
	}})
	if hook == nil {
		l.forwardRequest(w, r)
		return
	}
	hook(w, r, http.HandlerFunc(l.forwardRequest))
}

// forwardRequest sends r to the backend, replacing the link's current token with the admin token. Any other token is
// forwarded unchanged, so the server authenticates a ServiceAccount token and rejects a rotated one.
func (l *Link) forwardRequest(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	token, version := l.token, l.version
	l.mu.Unlock()
	if version != "" && r.URL.Path == "/version" {
		RespondWithVersion(w, version)
		return
	}
	if r.Header.Get("Authorization") == "Bearer "+token {
		r.Header.Set("Authorization", "Bearer "+l.environment.credentials.adminToken)
	}
	l.backend.ServeHTTP(w, r)
}

func (l *Link) recordRequestStart(r *http.Request) (*Request, Hook) {
	entry := NewRequest(r)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requestLog = append(l.requestLog, &entry)
	if entry.IsWatch() {
		l.openWatchCount++
	}
	return &entry, l.hook
}

func (l *Link) recordResponse(entry *Request, status int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.Status, entry.ResponseTime = status, time.Now()
}

func (l *Link) recordRequestEnd(entry *Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.Open = false
	if entry.IsWatch() {
		l.openWatchCount--
	}
}
