package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// UnknownHash is recorded for content that was applied from an earlier, unavailable version of a source.
const UnknownHash = "unknown"

const keyedHashPrefix = "hmac:"

// DigestKey keys the stored hashes of sensitive content, which could otherwise confirm a guess of it. All sets on a
// cluster use the same key, so that they can compare their records.
type DigestKey []byte

// Protect returns the keyed form of hash. It takes the plain hash and not the content, so a record can be migrated
// without its sources.
func (k DigestKey) Protect(hash string) string {
	if !isPlainHash(hash) {
		return hash
	}
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(hash))
	return keyedHashPrefix + hex.EncodeToString(mac.Sum(nil)[:8])
}

func isKeyedHash(hash string) bool { return strings.HasPrefix(hash, keyedHashPrefix) }

func isPlainHash(hash string) bool { return hash != "" && hash != UnknownHash && !isKeyedHash(hash) }

// isSameHash compares two hashes, of which either may be keyed.
func (p *planner) isSameHash(a, b string) bool {
	if isPlainHash(a) && isKeyedHash(b) {
		a, b = b, a
	}
	if isKeyedHash(a) && isPlainHash(b) {
		p.usesDigestKey = true
		return a == p.digestKey.Protect(b)
	}
	return a == b
}

// NeedsDigestKey reports whether the caller must set Input.DigestKey and plan again.
func (a *ApplyPhase) NeedsDigestKey() bool {
	p := a.planner
	if p.digestKey != nil {
		return false
	}
	// A later phase compares the hashes of a dependent that may have to be removed first.
	comparesDependents := slices.ContainsFunc(p.peers, (*peerState).isKeyedDependent) && p.hasStaleObjects()
	return p.usesDigestKey || comparesDependents || isPlainHash(p.record.RevisionDigest) ||
		slices.ContainsFunc(p.sources, func(source *sourceState) bool { return isSensitiveSource(source.rendered) }) || p.hasPlainSensitiveHash()
}

// hasPlainSensitiveHash reports whether the record has yet to be migrated.
func (p *planner) hasPlainSensitiveHash() bool {
	isPlainSecret := func(source addonsv1.AppliedSource) bool {
		return source.Kind == addonsv1.SecretKind && isPlainHash(source.Hash)
	}
	return slices.ContainsFunc(p.record.Sources, isPlainSecret) ||
		p.hasEntry(func(entry *addonsv1.AppliedObject) bool { return entry.Sensitive && isPlainHash(entry.Hash) })
}

func (s *peerState) isKeyedDependent() bool {
	if !s.isDependent {
		return false
	}
	for _, entry := range s.inventory {
		if isKeyedHash(entry.Hash) {
			return true
		}
	}
	return false
}

func isSensitiveSource(source render.Source) bool {
	return slices.ContainsFunc(source.Objects, func(object *manifest.Object) bool { return object.Sensitive })
}

// protectHashes keys the hashes of the sensitive content in record, whose slices it modifies.
func (p *planner) protectHashes(record *addonsv1.Record) {
	if p.digestKey == nil {
		return
	}
	isSensitive := map[string]bool{}
	for _, source := range p.sources {
		isSensitive[source.name] = isSensitiveSource(source.rendered)
	}
	for i := range record.Objects {
		if entry := &record.Objects[i]; entry.Sensitive {
			entry.Hash, isSensitive[entry.Source] = p.digestKey.Protect(entry.Hash), true
		}
	}
	for i, source := range record.Sources {
		if source.Kind == addonsv1.SecretKind || isSensitive[formatSourceName(source)] {
			record.Sources[i].Hash = p.digestKey.Protect(source.Hash)
		}
	}
	record.RevisionDigest = p.digestKey.Protect(record.RevisionDigest)
}
