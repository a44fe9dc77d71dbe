// Package revision identifies a set's content by a hash, and stores revisions and rollout state in Secrets.
package revision

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/render"
)

const digestBytes = 6

// Snapshot is one revision: the content that all clusters of a set share. It excludes inputs whose names differ by
// cluster. It is stored as JSON, so its JSON names must not change.
type Snapshot struct {
	// Name is the revision as users see it: SaltedName, or the name that the rollout history already has for Digest.
	Name string `json:"-"`
	// Digest is a hash of Content and Inputs. It can confirm a guess of a Secret, so only Secrets may contain it.
	Digest  string           `json:"name"`
	Content addonsv1.Content `json:"content"`
	Inputs  []*render.Input  `json:"inputs"`
	// Unreadable holds the read error of each shared input that is missing from Inputs, by "Kind/name".
	Unreadable map[string]string `json:"unreadable,omitempty"`

	Template *render.Template `json:"-"`
}

// NormalizeContent returns a copy of the content of spec with each source's strategy defaulted. The strategy is part
// of the revision because changing it from ApplyOnce to Reconcile applies earlier edits of the source.
func NormalizeContent(spec *addonsv1.ResourceSetSpec) addonsv1.Content {
	content := *spec.Content.DeepCopy()
	for i, source := range content.Resources {
		if source.CopyTo == nil {
			content.Resources[i].Strategy = cmp.Or(source.Strategy, spec.Strategy)
		}
	}
	return content
}

// NewSnapshot reads the shared inputs of template, which must be compiled from content, and computes the revision.
// Any change to the bytes that are hashed here starts a rollout of every set that has spec.rollout.
func NewSnapshot(content addonsv1.Content, template *render.Template, read render.Reader) *Snapshot {
	snapshot := &Snapshot{Content: content, Template: template, Unreadable: map[string]string{}}
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode(content) // Content is always encodable, and writing to a hash cannot fail.
	for _, shared := range template.SharedInputs() {
		input, err := read(shared.Ref)
		if err != nil {
			snapshot.Unreadable[shared.Ref.String()] = err.Error()
			continue
		}
		if shared.Keys != nil {
			input = input.WithKeys(shared.Keys...)
		}
		snapshot.Inputs = append(snapshot.Inputs, input)
		_, _ = fmt.Fprintln(digest, shared.Ref, input.Hash())
	}
	snapshot.Digest = hex.EncodeToString(digest.Sum(nil)[:digestBytes])
	snapshot.Name = snapshot.SaltedName()
	return snapshot
}

// SaltedName returns Digest if no input is a Secret, and otherwise a hash that only their readers can compute.
func (s *Snapshot) SaltedName() string {
	var salt string
	for _, input := range s.Inputs {
		salt += string(input.Salt)
	}
	if salt == "" {
		return s.Digest
	}
	sum := sha256.Sum256([]byte(salt + s.Digest))
	return hex.EncodeToString(sum[:digestBytes])
}

// HasSecret reports whether an input is a Secret.
func (s *Snapshot) HasSecret() bool {
	return slices.ContainsFunc(s.Inputs, func(input *render.Input) bool { return input.Ref.Kind == addonsv1.SecretKind })
}

// NewReader returns a reader that serves shared inputs from the snapshot, and all other inputs from liveReader.
func (s *Snapshot) NewReader(liveReader render.Reader) render.Reader {
	return func(ref render.Ref) (*render.Input, error) {
		if i := slices.IndexFunc(s.Inputs, func(input *render.Input) bool { return input.Ref == ref }); i >= 0 {
			return s.Inputs[i], nil
		}
		if cause, ok := s.Unreadable[ref.String()]; ok {
			return nil, errors.New(cause)
		}
		return liveReader(ref)
	}
}
