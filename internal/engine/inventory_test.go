package engine

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

const clusterUID = "cluster"

func newRecord() addonsv1.Record {
	return addonsv1.Record{
		WorkloadUID: clusterUID, Sequence: 7, Revision: "original", KubernetesVersion: "v1.36.3",
		Sources: []addonsv1.AppliedSource{{Kind: "ConfigMap", Name: "main", Hash: "source-hash"}},
		Objects: []addonsv1.AppliedObject{
			{Kind: "ConfigMap", Namespace: "default", Name: "applied", UID: "uid", Hash: "object-hash", Created: true, PruneProtected: true},
			{Kind: "ConfigMap", Namespace: "default", Name: "intent", ApplyPending: true},
		},
	}
}

func encodeConfigMap(g *WithT, record addonsv1.Record) *corev1.ConfigMap {
	body, err := encodeInventory(addonsv1.SetReference{Kind: addonsv1.ResourceSetKind, Name: "cni"}, recordCopy{Record: record})
	g.Expect(err).NotTo(HaveOccurred())
	configMap := &corev1.ConfigMap{}
	g.Expect(json.Unmarshal(body, configMap)).To(Succeed())
	return configMap
}

func compressText(g *WithT, text string) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	g.Expect(writer.Write([]byte(text))).To(Equal(len(text)))
	g.Expect(writer.Close()).To(Succeed())
	return compressed.Bytes()
}

func TestInventoryRoundTrip(t *testing.T) {
	g := NewWithT(t)
	configMap := encodeConfigMap(g, newRecord())
	g.Expect(decodeInventory(configMap, &remote.Connection{ClusterUID: clusterUID}).Record).To(Equal(newRecord()))
	g.Expect(configMap.Name).To(Equal("resourceset.cni"))
	g.Expect(configMap.Labels).To(Equal(map[string]string{addonsv1.SetNameLabel: "cni"}))
	g.Expect(configMap.OwnerReferences).To(BeEmpty())
	g.Expect(configMap.BinaryData).To(HaveKey("record.v1.json.gz"))
	g.Expect(configMap.Data).To(Equal(map[string]string{
		"set": "ResourceSet/cni", "sources": "ConfigMap/main source-hash\n", "objects": "ConfigMap/default/applied object-hash\n",
	}))
}

func TestInventoryIsOwnedByTheRootOwner(t *testing.T) {
	g, record := NewWithT(t), newRecord()
	record.RootOwnerUID = "root"
	g.Expect(encodeConfigMap(g, record).OwnerReferences).To(ConsistOf(And(HaveField("Name", "resourceset.cni"), HaveField("UID", record.RootOwnerUID))))
}

func TestLongListingIsTruncatedButTheRecordIsComplete(t *testing.T) {
	g, record := NewWithT(t), newRecord()
	for i := range 1100 {
		record.Objects = append(record.Objects, addonsv1.AppliedObject{Kind: "Namespace", Name: fmt.Sprintf("%0250d", i), Hash: "hash"})
	}
	configMap := encodeConfigMap(g, record)
	listing := configMap.Data["objects"]
	g.Expect(len(listing)).To(BeNumerically("<", maxListingBytes+1024))
	g.Expect(listing).To(HaveSuffix("\nand %d more\n", 1100-strings.Count(listing, "Namespace/")))
	g.Expect(decodeInventory(configMap, &remote.Connection{ClusterUID: clusterUID}).Record).To(Equal(record))
}

func TestUnusableInventoryDecodesToAnEmptyRecord(t *testing.T) {
	g := NewWithT(t)
	valid := encodeConfigMap(g, newRecord()).BinaryData[dataKey]
	otherRecord := newRecord()
	otherRecord.WorkloadUID = "other"
	for name, data := range map[string][]byte{
		"missing key":     nil,
		"not gzip":        []byte(`{"workloadUID":"cluster"}`),
		"truncated":       valid[:len(valid)/2],
		"not JSON":        compressText(g, "text"),
		"wrong type":      compressText(g, `{"workloadUID":"cluster","objects":1}`),
		"too large":       compressText(g, `{"workloadUID":"cluster","revision":"`+strings.Repeat("a", 16<<20)+`"}`),
		"another cluster": encodeConfigMap(g, otherRecord).BinaryData[dataKey],
	} {
		configMap := &corev1.ConfigMap{BinaryData: map[string][]byte{dataKey: data}}
		g.Expect(decodeInventory(configMap, &remote.Connection{ClusterUID: clusterUID})).To(BeZero(), name)
	}
}

func TestLoadInventoryDiscardsTheStoredRecordOfAnotherCluster(t *testing.T) {
	g, conn := NewWithT(t), &remote.Connection{ClusterUID: clusterUID}
	// A state that has already read the inventory over conn sends no request.
	state, stored := SyncState{conn: conn}, newRecord()
	g.Expect(state.LoadRecord(t.Context(), conn, addonsv1.SetReference{}, "", stored)).To(Equal(stored))
	stored.WorkloadUID = "other"
	g.Expect(state.LoadRecord(t.Context(), conn, addonsv1.SetReference{}, "", stored)).To(Equal(addonsv1.Record{WorkloadUID: clusterUID}))
}
