package revision

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"io"
	"strconv"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/internal/rollout"
	"github.com/capi-resourceset/resourceset/internal/source"
)

var rolloutStateDecoder = &source.Decoder[*rollout.State]{Decode: func(object client.Object) (*rollout.State, error) {
	data, err := getHistoryData(object)
	if err != nil {
		return nil, err
	}
	state := &rollout.State{}
	return state, errors.Wrapf(json.Unmarshal(data[rolloutStateKey], state), "Secret/%s is corrupt; restore or delete it", object.GetName())
}}

// ReadRolloutState returns the rollout state of set, or nil if it has none. The result is shared and must not be modified.
func ReadRolloutState(session *source.Session, set addonsv1.Set) (*rollout.State, error) {
	state, err := rolloutStateDecoder.Read(session, RolloutStateID(set))
	if errors.Is(err, source.ErrNotFound) {
		return nil, nil
	}
	return state, err
}

// chunk is the part of a compressed Snapshot that one Secret stores.
type chunk struct {
	data       []byte
	checksum   [sha256.Size]byte
	chunkCount int
	uid        types.UID
	// snapshotCache, on the first chunk, memoizes the decoded Snapshot by the checksums of all chunks.
	snapshotCache sync.Map
}

var chunkDecoder = &source.Decoder[*chunk]{Decode: func(object client.Object) (*chunk, error) {
	data, err := getHistoryData(object)
	count, _ := strconv.Atoi(string(data[chunkCountKey]))
	return &chunk{data: data[chunkDataKey], checksum: sha256.Sum256(data[chunkDataKey]), chunkCount: count, uid: object.GetUID()}, err
}}

// readChunks reads all chunks of a revision. The first chunk provides their count.
func readChunks(session *source.Session, set addonsv1.Set, entry rollout.Revision) ([]*chunk, error) {
	var chunks []*chunk
	for i := 0; i == 0 || i < chunks[0].chunkCount; i++ {
		next, err := chunkDecoder.Read(session, newChunkID(set, entry.GetDigest(), i))
		if err != nil {
			return nil, errors.Wrapf(source.MaskError(err), "revision %s is not in the history", entry.Name)
		}
		chunks = append(chunks, next)
	}
	return chunks, nil
}

// LoadSnapshot returns the stored revision of set that entry describes.
func LoadSnapshot(session *source.Session, set addonsv1.Set, entry rollout.Revision) (*Snapshot, error) {
	chunks, err := readChunks(session, set, entry)
	if err != nil {
		return nil, err
	}
	var checksums []byte
	for _, c := range chunks {
		checksums = append(checksums, c.checksum[:]...)
	}
	return source.Memoize(&chunks[0].snapshotCache, entry.Name+string(checksums), func() (*Snapshot, error) {
		snapshot, err := decodeSnapshot(chunks, entry)
		if err == nil {
			session.AttachQuotas(newChunkID(set, entry.GetDigest(), 0), snapshot.Inputs...)
		}
		return snapshot, errors.Wrapf(err, "revision %s is corrupt", entry.Name)
	})
}

// decodeSnapshot decodes and compiles the revision that entry describes.
func decodeSnapshot(chunks []*chunk, entry rollout.Revision) (*Snapshot, error) {
	readers := make([]io.Reader, len(chunks))
	for i, c := range chunks {
		readers[i] = bytes.NewReader(c.data)
	}
	reader, err := gzip.NewReader(io.MultiReader(readers...))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	// gzip verifies its checksum only at the end of the stream, so read all of it before decoding.
	data, err := io.ReadAll(io.LimitReader(reader, maxSnapshotBytes))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	snapshot := &Snapshot{Name: entry.Name}
	if err := json.Unmarshal(data, snapshot); err != nil {
		return nil, errors.WithStack(err)
	}
	if snapshot.Digest != entry.GetDigest() {
		return nil, errors.New("its Secrets contain another revision")
	}
	for _, input := range snapshot.Inputs {
		if input.Ref.Kind == addonsv1.SecretKind {
			input.Salt = chunks[0].uid
		}
	}
	snapshot.Template, err = render.Compile(snapshot.Content)
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}
