package revision

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/gzipjson"
	"github.com/capi-resourceset/resourceset/internal/rollout"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// Store writes the history Secrets of one set: its revisions and its rollout state.
type Store struct {
	Client  client.Client
	Sources *source.Cache
	Set     addonsv1.Set
}

func (s Store) newSecret(id source.ID, data map[string][]byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: id.Namespace, Name: id.Name, OwnerReferences: newOwnerReferences(s.Set),
			Labels: map[string]string{addonsv1.SetNameLabel: s.Set.GetName()},
		},
		Type: addonsv1.HistorySecretType, Data: data,
	}
}

// newOwnerReferences returns the owner reference that makes clusterctl move the history with a ResourceSet. A
// cluster-scoped set must own nothing: clusterctl would give its dependents a dangling reference, and the garbage
// collector would delete them.
func newOwnerReferences(set addonsv1.Set) []metav1.OwnerReference {
	if set.GetNamespace() == "" {
		return nil
	}
	return []metav1.OwnerReference{{
		APIVersion: addonsv1.GroupVersion.String(), Kind: addonsv1.ResourceSetKind, Name: set.GetName(), UID: set.GetUID(),
	}}
}

// EnsureRevision stores snapshot, unless a valid copy is already stored.
func (s Store) EnsureRevision(ctx context.Context, session *source.Session, snapshot *Snapshot) error {
	if _, err := LoadSnapshot(session, s.Set, rollout.Revision{Name: snapshot.Name, Digest: snapshot.Digest}); err == nil || session.Err() != nil {
		return session.Err()
	}
	return s.saveSnapshot(ctx, snapshot)
}

func (s Store) saveSnapshot(ctx context.Context, snapshot *Snapshot) error {
	compressed, err := gzipjson.Marshal(snapshot)
	if err != nil {
		return err
	}
	chunks := slices.Collect(slices.Chunk(compressed, maxChunkBytes))
	for i, data := range slices.Backward(chunks) {
		id := newChunkID(s.Set, snapshot.Digest, i)
		secret := s.newSecret(id, map[string][]byte{chunkDataKey: data, chunkCountKey: []byte(strconv.Itoa(len(chunks)))})
		err := s.Client.Create(source.WithoutBodyLogging(ctx), secret)
		if apierrors.IsAlreadyExists(err) {
			err = s.Client.Update(source.WithoutBodyLogging(ctx), secret)
		}
		s.Sources.Invalidate(id, "")
		if err != nil {
			return errors.Wrapf(source.MaskError(err), "failed to store revision %s", snapshot.Name)
		}
	}
	return nil
}

// SaveRolloutState stores state. It fails if the stored state has changed since session read it.
func (s Store) SaveRolloutState(ctx context.Context, session *source.Session, state rollout.State) error {
	data, err := json.Marshal(state)
	if err != nil {
		return errors.WithStack(err)
	}
	id := RolloutStateID(s.Set)
	defer s.Sources.Invalidate(id, "")
	secret := s.newSecret(id, map[string][]byte{rolloutStateKey: data})
	existing, err := session.GetObject(id)
	if errors.Is(err, source.ErrNotFound) {
		err = s.Client.Create(source.WithoutBodyLogging(ctx), secret)
	} else if err == nil {
		secret.ResourceVersion = existing.GetResourceVersion()
		err = s.Client.Update(source.WithoutBodyLogging(ctx), secret)
	}
	return errors.Wrap(err, "failed to store the rollout state")
}
