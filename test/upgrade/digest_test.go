package upgrade_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

var (
	// secretReaderNames are the sets that read a Secret, whose revisions are renamed.
	secretReaderNames = []string{
		"platform", "secret-completed", "secret-halted", "secret-once", "secret-progressing", "secret-rolled-back", "secret-shared", "secret-undone",
	}
	// sensitiveSetNames are the sets that have a sensitive object, whose records are rewritten.
	sensitiveSetNames = append([]string{"secret-manifest"}, secretReaderNames...)
)

var _ = Describe("The digests of secret content", func() {
	It("are gone from every set, binding and inventory ConfigMap", func() {
		var published []string
		for _, object := range afterUpgrade.management {
			if object.GetKind() == "ResourceSetBinding" || object.GetKind() == addonsv1.ResourceSetKind {
				// The metadata of a set has the undo annotation, which belongs to the user.
				published = append(published, framework.FindDigests(string(must(json.Marshal([]any{object.Object["spec"], object.Object["status"]}))))...)
			}
		}
		for _, cluster := range env.Clusters {
			for _, configMap := range decodeObjects[corev1.ConfigMap](afterUpgrade.workloads[cluster.Name], "ConfigMap") {
				published = append(published, framework.FindDigests(must(framework.FormatInventory(&configMap)))...)
			}
		}
		remaining := listStoredSecretDigests()
		Expect(remaining).NotTo(BeEmpty())
		maps.DeleteFunc(remaining, func(digest, _ string) bool { return !slices.Contains(published, digest) })
		Expect(remaining).To(BeEmpty())
	})

	It("include the revision of a Secret manifest in a ConfigMap source, for a reader of the workload cluster", func() {
		revision := getFixtureRollout("secret-manifest").Target
		for _, cluster := range env.Clusters {
			Expect(framework.FormatInventory(getInventory(beforeUpgrade, cluster, "secret-manifest"))).To(ContainSubstring(revision))
			Expect(framework.FormatInventory(getInventory(afterUpgrade, cluster, "secret-manifest"))).NotTo(ContainSubstring(revision))
		}
	})

	It("are all that changes in an inventory ConfigMap", func() {
		for _, cluster := range env.Clusters {
			for _, setName := range sensitiveSetNames {
				before, after := decodeRecord(getInventory(beforeUpgrade, cluster, setName)), decodeRecord(getInventory(afterUpgrade, cluster, setName))
				for _, record := range []map[string]any{before, after} {
					maskRecordDigests(record)
					delete(record, "revision")
					delete(record, "encryptedRevision")
					delete(record, "cluster")
				}
				Expect(after).To(BeComparableTo(before), "set %s in cluster %s", setName, cluster.Name)
			}
		}
	})

	It("get one new name for each revision", func() {
		for _, setName := range secretReaderNames {
			newNames := findRenamedRevisions(setName)
			Expect(slices.Compact(slices.Sorted(maps.Values(newNames)))).To(HaveLen(len(newNames)), "set %s has the revisions %v", setName, newNames)
			for _, cluster := range env.Clusters {
				key := upgrade.Namespace + "/" + addonsv1.SetReference{Kind: addonsv1.ResourceSetKind, Name: setName}.BindingName(cluster.Name)
				Expect(decodeBindings(afterUpgrade.management)[key].Spec.Revision).To(Equal(newNames[decodeBindings(managementFixture)[key].Spec.Revision]), key)
			}
		}
	})
})

// findRenamedRevisions maps the revisions in the status of a set that reads a Secret to their names after the upgrade.
func findRenamedRevisions(setName string) map[string]string {
	GinkgoHelper()
	if !slices.Contains(secretReaderNames, setName) {
		return nil
	}
	key := upgrade.Namespace + "/" + setName
	before, after := summarizeSets(managementFixture)[key], summarizeSets(afterUpgrade.management)[key]
	newNames := map[string]string{}
	newNames[before.Rollout.LastGood], newNames[before.Rollout.Target] = after.Rollout.LastGood, after.Rollout.Target
	newNames[before.Revision] = after.Revision
	delete(newNames, "")
	Expect(newNames).NotTo(ContainElement(BeEmpty()), "the revisions of set %s", setName)
	return newNames
}

// listStoredSecretDigests maps each unkeyed digest of secret content in the fixtures to a description of it.
func listStoredSecretDigests() map[string]string {
	descriptions := map[string]string{}
	for key, binding := range decodeBindings(managementFixture) {
		setName, sensitiveSources := binding.Spec.Set.Name, map[string]bool{}
		for _, entry := range binding.Spec.Objects {
			if entry.Sensitive {
				descriptions[entry.Hash], sensitiveSources[entry.Source] = "the hash of "+entry.Kind+"/"+entry.Name, true
			}
		}
		for _, source := range binding.Spec.Sources {
			if name := source.Kind + "/" + source.Name; sensitiveSources[name] {
				descriptions[framework.FindDigests(source.Hash)[0]] = "the hash of source " + name
			}
		}
		if slices.Contains(secretReaderNames, setName) {
			descriptions[binding.Status.Observed] = "status.observed of " + key
			for revision := range findRenamedRevisions(setName) {
				descriptions[revision] = "a revision of " + setName
			}
		}
	}
	return descriptions
}

// maskSecretDigests returns a copy of the bindings in snapshot, without the values that the migration may change.
func maskSecretDigests(snapshot upgrade.Snapshot) (bindings upgrade.Snapshot) {
	for _, object := range snapshot {
		if object.GetKind() != "ResourceSetBinding" {
			continue
		}
		binding := object.DeepCopy()
		setName, _, _ := unstructured.NestedString(binding.Object, "spec", "set", "name")
		if spec, ok := binding.Object["spec"].(map[string]any); ok && slices.Contains(sensitiveSetNames, setName) {
			maskRecordDigests(spec)
		}
		if slices.Contains(secretReaderNames, setName) {
			unstructured.RemoveNestedField(binding.Object, "spec", "revision")
			unstructured.RemoveNestedField(binding.Object, "status", "observed")
		}
		bindings = append(bindings, binding)
	}
	return bindings
}

// maskRecordDigests removes the hashes of sensitive objects and of their sources from record, and the fields that any
// write of an old record adds or updates.
func maskRecordDigests(record map[string]any) {
	listEntries := func(field string) (entries []map[string]any) {
		items, _ := record[field].([]any)
		for _, item := range items {
			entry, _ := item.(map[string]any)
			entries = append(entries, entry)
		}
		return entries
	}
	sensitiveSources := map[any]bool{}
	for _, entry := range listEntries("objects") {
		if entry["sensitive"] == true {
			sensitiveSources[entry["source"]] = true
			delete(entry, "hash")
		}
		delete(entry, "verified")
	}
	for _, source := range listEntries("sources") {
		if sensitiveSources[fmt.Sprint(source["kind"], "/", source["name"])] {
			delete(source, "hash")
		}
	}
	for _, field := range []string{"revisionDigest", "sequence", "confirmedSequence", "releasedAfter"} {
		delete(record, field)
	}
}

func getInventory(state observedState, cluster upgrade.Workload, setName string) *corev1.ConfigMap {
	return new(decodeObjects[corev1.ConfigMap](state.workloads[cluster.Name], "ConfigMap")["kube-system/resourceset."+setName])
}

// decodeRecord returns untyped JSON, because decoding to the current types would hide a renamed or removed field.
func decodeRecord(inventory *corev1.ConfigMap) (record map[string]any) {
	GinkgoHelper()
	Expect(json.NewDecoder(must(gzip.NewReader(bytes.NewReader(inventory.BinaryData["record.v1.json.gz"])))).Decode(&record)).To(Succeed())
	return record
}
