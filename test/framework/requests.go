package framework

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Request is an entry in the request log of a Link.
type Request struct {
	Method, Path string
	Query        url.Values
	UserAgent    string
	// Time is when the request reached the server side of the link. ResponseTime is when the response header was written.
	Time, ResponseTime time.Time
	// Status is the HTTP status code. It is 0 until a response is written, and remains 0 if the response is dropped.
	Status int
	// Open is true until the response is complete or the client cancels the request.
	Open bool
}

// NewRequest converts r to a Request, so that a Hook can use methods such as IsWrite.
func NewRequest(r *http.Request) Request {
	return Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), UserAgent: r.UserAgent(), Time: time.Now(), Open: true}
}

// IsWrite reports whether the request is a mutating request other than a dry run.
func (r Request) IsWrite() bool {
	return r.Method != http.MethodGet && r.Method != http.MethodHead && !r.Query.Has("dryRun")
}

// IsWatch reports whether the request opens a watch.
func (r Request) IsWatch() bool { return r.Query.Get("watch") == "true" || r.Query.Get("watch") == "1" }

// Succeeded reports whether the status is 2xx.
func (r Request) Succeeded() bool { return r.Status/100 == 2 }

func (r Request) String() string {
	target := url.URL{Path: r.Path, RawQuery: r.Query.Encode()}
	return fmt.Sprintf("%s %s %s %d", r.Time.Format("15:04:05.000"), r.Method, &target, r.Status)
}

// GomegaString formats the request as one line in the output of a failed assertion.
func (r Request) GomegaString() string { return r.String() }

// Requests is the request log of a Link, or a subset of it.
type Requests []Request

// Filter returns the requests for which predicate returns true.
func (rs Requests) Filter(predicate func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !predicate(r) })
}

// Writes returns the mutating requests, including those that failed.
func (rs Requests) Writes() Requests { return rs.Filter(Request.IsWrite) }

// Deletes returns the DELETE requests, excluding dry runs.
func (rs Requests) Deletes() Requests {
	return rs.Writes().Filter(func(r Request) bool { return r.Method == http.MethodDelete })
}

// WithPath returns the requests whose path contains substring.
func (rs Requests) WithPath(substring string) Requests {
	return rs.Filter(func(r Request) bool { return strings.Contains(r.Path, substring) })
}

// WithoutPath returns the requests whose path does not contain substring.
func (rs Requests) WithoutPath(substring string) Requests {
	return rs.Filter(func(r Request) bool { return !strings.Contains(r.Path, substring) })
}

// Paths returns the path of each request.
func (rs Requests) Paths() []string {
	paths := make([]string, len(rs))
	for i, r := range rs {
		paths[i] = r.Path
	}
	return paths
}
