package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/gzipjson"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/plan"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

const (
	// dataKey holds the record, and has the format version in its name. The other keys are a human-readable summary.
	dataKey = "record.v1.json.gz"
	setKey  = "set"

	// maxDataBytes leaves room for the last line of the listing, within the limit of a ConfigMap.
	maxDataBytes    = 1<<20 - 4<<10
	maxListingBytes = 256 << 10
)

var configMapResource = live.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}

// InventoryTarget returns the ConfigMap in the workload cluster that holds a copy of a set's record. That copy
// outlives a lost or stale binding, and shows the cluster's users what is installed.
func InventoryTarget(set addonsv1.SetReference) changeset.Target {
	return changeset.Target{Key: manifest.Key{Kind: configMapResource.Kind, Namespace: metav1.NamespaceSystem, Name: set.FieldManager()}, Resource: configMapResource}
}

// recordCopy is the value of dataKey.
type recordCopy struct {
	addonsv1.Record

	// Cluster is the "namespace/name" of the Cluster whose binding it is from. It may be empty.
	Cluster string `json:"cluster,omitempty"`
	// EncryptedRevision replaces Revision if an object is sensitive.
	EncryptedRevision []byte `json:"encryptedRevision,omitempty"`
}

// encodeInventory returns the inventory ConfigMap as JSON.
func encodeInventory(set addonsv1.SetReference, copied recordCopy) ([]byte, error) {
	compressed, err := gzipjson.Marshal(copied)
	if err != nil {
		return nil, err
	}
	record, sources := copied.Record, formatSources(copied.Record)
	objects := formatObjects(record, min(maxListingBytes, maxDataBytes-len(compressed)-len(sources)))
	configMap := corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: configMapResource.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: set.FieldManager(), Labels: map[string]string{addonsv1.SetNameLabel: set.Name}},
		Data:       map[string]string{setKey: set.String(), "sources": sources, "objects": objects},
		BinaryData: map[string][]byte{dataKey: compressed},
	}
	if record.RootOwnerUID != "" {
		configMap.OwnerReferences = []metav1.OwnerReference{changeset.RootOwnerReference(set.FieldManager(), record.RootOwnerUID)}
	}
	body, err := json.Marshal(configMap)
	return body, errors.WithStack(err)
}

func formatSources(record addonsv1.Record) string {
	var text strings.Builder
	for _, source := range record.Sources {
		fmt.Fprintf(&text, "%s/%s %s\n", source.Kind, source.Name, source.Hash)
	}
	return text.String()
}

func formatObjects(record addonsv1.Record, maxBytes int) string {
	var text strings.Builder
	for i, entry := range record.Objects {
		if text.Len() > maxBytes {
			fmt.Fprintf(&text, "and %d more\n", len(record.Objects)-i)
			break
		}
		if entry.Hash != "" {
			fmt.Fprintf(&text, "%s %s\n", plan.KeyOf(&entry), entry.Hash)
		}
	}
	return text.String()
}

// decodeInventory returns an empty record for a ConfigMap that is corrupt, or was copied from another cluster.
func decodeInventory(configMap *corev1.ConfigMap, conn *remote.Connection) recordCopy {
	copied, err := gzipjson.Unmarshal[recordCopy](configMap.BinaryData[dataKey])
	if err != nil || copied.WorkloadUID != conn.ClusterUID {
		return recordCopy{}
	}
	return copied
}

// InventoryRequest returns the request that ReadRemoteRecord sends, for prefetching.
func InventoryRequest(set addonsv1.SetReference) remote.Request {
	return remote.Request{Path: configMapResource.Path(metav1.NamespaceSystem, set.FieldManager())}
}

// PeerInventoriesRequest returns the request that NewStandalone sends to list its peers, for prefetching.
func PeerInventoriesRequest() remote.Request {
	return remote.Request{Path: configMapResource.Path(metav1.NamespaceSystem, ""), Query: url.Values{"labelSelector": {addonsv1.SetNameLabel}}}
}

// ReadRemoteRecord returns a set's record from the workload cluster, or an empty record if there is none.
func ReadRemoteRecord(ctx context.Context, conn *remote.Connection, set addonsv1.SetReference) (addonsv1.Record, error) {
	copied, err := readRecordCopy(ctx, conn, set)
	return copied.Record, err
}

func readRecordCopy(ctx context.Context, conn *remote.Connection, set addonsv1.SetReference) (recordCopy, error) {
	var configMap corev1.ConfigMap
	err := getJSON(ctx, conn, InventoryRequest(set), &configMap)
	if apierrors.IsNotFound(err) {
		return recordCopy{}, nil
	}
	return decodeInventory(&configMap, conn), errors.Wrapf(err, "failed to read %s", InventoryTarget(set).Key)
}

// readPeers returns the sets other than self that have a record in the cluster. Each is assumed to retain its inventory.
func readPeers(ctx context.Context, conn *remote.Connection, self addonsv1.SetReference) ([]plan.Peer, error) {
	var list corev1.ConfigMapList
	if err := getJSON(ctx, conn, PeerInventoriesRequest(), &list); err != nil {
		return nil, errors.Wrap(err, "failed to list the records in kube-system")
	}
	var peers []plan.Peer
	for _, configMap := range list.Items {
		kind, name, _ := strings.Cut(configMap.Data[setKey], "/")
		if set := (addonsv1.SetReference{Kind: kind, Name: name}); set != self && set.FieldManager() == configMap.Name {
			record := decodeInventory(&configMap, conn).Record
			peers = append(peers, plan.Peer{Set: set, Record: record, Desired: new(plan.DesiredObjectsFromInventory(record))})
		}
	}
	return peers, nil
}

func getJSON[T any](ctx context.Context, conn *remote.Connection, request remote.Request, into *T) error {
	response, err := conn.GetPrefetched(ctx, request)
	if err != nil {
		return err
	}
	return errors.WithStack(json.Unmarshal(response.Body, into))
}
