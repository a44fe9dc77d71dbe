package render

import (
	"fmt"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// Quota accounts for the memory of one Input in a budget that several sets share.
type Quota interface {
	// Reserve reserves memory for all claims or for none, and returns a *QuotaError in that case. The claims are those of
	// one set, and include that of this Quota.
	Reserve(claims []Claim) error
	// ReserveCopy reserves memory for one set's copies of the Input's objects, until release is called.
	ReserveCopy(usage manifest.Usage) (release func(), err error)
	// AcquireParser blocks until content of that size may be decompressed and parsed.
	AcquireParser(usage manifest.Usage) (release func())
}

// Claim is the memory that the objects of one Input need.
type Claim struct {
	Quota Quota
	Usage manifest.Usage
}

// SmallSourceBytes is the size up to which AcquireParser must not wait for larger sources.
const SmallSourceBytes = 1 << 20

// QuotaError is the refusal of a Quota. Unlike other errors, it can end without a change of the set or its inputs.
type QuotaError struct{ Message string }

func (e *QuotaError) Error() string { return e.Message }

// HasQuotaError reports whether rendering the same inputs again can have another result.
func (r Result) HasQuotaError() bool {
	for _, s := range r.Sources {
		if quotaErr := (*QuotaError)(nil); errors.As(s.Err, &quotaErr) {
			return true
		}
	}
	return false
}

// DescribeExceededLimit returns the part of limit that usage exceeds, such as "64 MiB".
func DescribeExceededLimit(usage, limit manifest.Usage) string {
	if usage.Bytes > limit.Bytes {
		return fmt.Sprintf("%d MiB after decompression and alias expansion", limit.Bytes>>20)
	}
	return fmt.Sprintf("%d map entries and list items", limit.Entries)
}

// admitSources must precede the loading of sources. It adds them to the usage of the set, which has the limits of one
// source, and reserves their memory. It ignores a source that loading will report an error for.
func (r *renderer) admitSources(sources ...*compiledSource) error {
	limit := manifest.Usage{Bytes: manifest.MaxBytes, Entries: manifest.MaxEntries}
	var claims []Claim
	for _, s := range sources {
		ref, in, err := r.readSource(s)
		if err != nil || s.spec.CopyTo != nil {
			continue
		}
		usage, err := in.measure()
		if err != nil {
			continue
		}
		if r.usage = r.usage.Add(usage); r.usage.Exceeds(limit) {
			return errors.Errorf("%s: with this source, the set exceeds its limit of %s: split the set", ref, DescribeExceededLimit(r.usage, limit))
		}
		if in.Quota != nil {
			claims = append(claims, Claim{Quota: in.Quota, Usage: usage})
		}
	}
	if len(claims) == 0 {
		return nil
	}
	return claims[0].Quota.Reserve(claims)
}

// measure returns the usage of the input's manifests. The result is cached.
func (in *Input) measure() (manifest.Usage, error) {
	in.measureOnce.Do(func() {
		source := in.asSource()
		defer in.acquireParser(manifest.Usage{Bytes: manifest.CountTextBytes(source.Files, SmallSourceBytes)})()
		in.usage, in.measureErr = manifest.Measure(source)
	})
	return in.usage, in.measureErr
}

func (in *Input) acquireParser(usage manifest.Usage) (release func()) {
	if in.Quota == nil {
		return func() {}
	}
	return in.Quota.AcquireParser(usage)
}

func (in *Input) reserveCopy(usage manifest.Usage) (release func(), err error) {
	if in.Quota == nil || usage == (manifest.Usage{}) {
		return func() {}, nil
	}
	return in.Quota.ReserveCopy(usage)
}
