package engine

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/apply"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

const (
	digestKeyField = "key"
	digestKeyBytes = 32
)

// digestKeyTarget is the Secret that has the cluster's plan.DigestKey. It is in the workload cluster so that it shares
// the fate of the objects, whatever happens to the management cluster.
var digestKeyTarget = changeset.Target{
	Key:      manifest.Key{Kind: "Secret", Namespace: metav1.NamespaceSystem, Name: "resourceset-digest-key"},
	Resource: live.Resource{Version: "v1", Kind: "Secret", Plural: "secrets", Namespaced: true},
}

// loadDigestKey reads the key, or creates it. For a cluster that record shows to be new, it tries to create it first.
func (state *SyncState) loadDigestKey(ctx context.Context, applier *apply.Applier, record addonsv1.Record) error {
	if state.digestKey != nil {
		return nil
	}
	if len(record.Objects) > 0 || applier.DryRun {
		if err := state.readDigestKey(ctx); !apierrors.IsNotFound(err) {
			return err
		}
	}
	key := make([]byte, digestKeyBytes)
	_, _ = rand.Read(key) // It never fails.
	if applier.DryRun {
		state.digestKey = key
		return nil
	}
	body, err := json.Marshal(corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: digestKeyTarget.Key.Name},
		Immutable: new(true), Data: map[string][]byte{digestKeyField: key},
	})
	if err == nil {
		err = applier.CreateUntracked(ctx, digestKeyTarget, body)
	}
	if err == nil {
		state.digestKey = key
	} else if state.readDigestKey(ctx) != nil {
		return errors.Wrapf(err, "failed to create %s, which keys the hashes of sensitive objects", digestKeyTarget.Key)
	}
	return nil
}

func (state *SyncState) readDigestKey(ctx context.Context) error {
	var secret corev1.Secret
	if err := getJSON(ctx, state.conn, remote.Request{Path: digestKeyTarget.Path()}, &secret); err != nil {
		return errors.Wrapf(err, "failed to read %s, which keys the hashes of sensitive objects", digestKeyTarget.Key)
	}
	if len(secret.Data[digestKeyField]) != digestKeyBytes {
		return errors.Errorf("%s is corrupt: data.%s must have %d bytes; restore or delete it", digestKeyTarget.Key, digestKeyField, digestKeyBytes)
	}
	state.digestKey = secret.Data[digestKeyField]
	return nil
}

// HasRevisionDigest reports whether digest is the content of the revision in record.
func (state *SyncState) HasRevisionDigest(ctx context.Context, record addonsv1.Record, digest string) (bool, error) {
	if record.RevisionDigest == "" {
		return record.Revision == digest, nil
	}
	if state.digestKey == nil {
		if err := state.readDigestKey(ctx); err != nil && !apierrors.IsNotFound(err) {
			return false, err
		}
	}
	return state.digestKey.Protect(digest) == record.RevisionDigest, nil
}

func newRevisionCipher(key plan.DigestKey) cipher.AEAD {
	derived := sha256.Sum256(slices.Concat([]byte("revision"), key))
	block, _ := aes.NewCipher(derived[:])          // The key has a valid length.
	aead, _ := cipher.NewGCMWithRandomNonce(block) // The block is AES.
	return aead
}

// encryptRevision hides a revision from the readers of the workload cluster's record. It hashes the Secret manifests
// in ConfigMap sources, which they cannot read.
func encryptRevision(key plan.DigestKey, revision string) []byte {
	return newRevisionCipher(key).Seal(nil, nil, []byte(revision), nil)
}

// decryptRevision returns an empty string if key has been replaced.
func decryptRevision(key plan.DigestKey, encrypted []byte) string {
	revision, _ := newRevisionCipher(key).Open(nil, nil, encrypted, nil)
	return string(revision)
}
