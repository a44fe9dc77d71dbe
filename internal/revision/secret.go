package revision

import (
	"fmt"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/source"
)

const (
	// The data keys contain the version of their format.
	rolloutStateKey = "rollout.v1.json"
	chunkDataKey    = "revision.v1.json.gz"
	chunkCountKey   = "parts"

	// maxChunkBytes keeps a chunk below the 1 MiB size limit of a Secret.
	maxChunkBytes = 900 << 10
	// maxSnapshotBytes limits decompression. It allows for 100 sources of 1 MiB each, encoded as base64.
	maxSnapshotBytes = 160 << 20
)

// RolloutStateID returns the ID of the Secret that stores the rollout.State of set.
func RolloutStateID(set addonsv1.Set) source.ID { return newSecretID(set, "rollout") }

// IsRolloutState reports whether id is the rollout state Secret of any set.
func IsRolloutState(id source.ID) bool {
	return id.Kind == addonsv1.SecretKind && live.IsSetManager(id.Name) && strings.HasSuffix(id.Name, ".rollout")
}

func newChunkID(set addonsv1.Set, revision string, index int) source.ID {
	return newSecretID(set, fmt.Sprintf("%s.%d", revision, index))
}

func newSecretID(set addonsv1.Set, suffix string) source.ID {
	return source.ID{Kind: addonsv1.SecretKind, Namespace: set.SourceNamespace(), Name: set.Reference().FieldManager() + "." + suffix}
}

// getHistoryData returns the data of object, or an error if it is not a Secret of type HistorySecretType.
func getHistoryData(object client.Object) (map[string][]byte, error) {
	if secret, ok := object.(*corev1.Secret); ok && secret.Type == addonsv1.HistorySecretType {
		return secret.Data, nil
	}
	return nil, errors.Errorf("Secret/%s has a name that is reserved for the set's history, but its type is not %s", object.GetName(), addonsv1.HistorySecretType)
}
