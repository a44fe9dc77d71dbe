package upgrade_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

var _ = Describe("Taking over the stored state", func() {
	It("writes only the digest key and the records with sensitive objects to a workload cluster", func() {
		paths := []string{"/api/v1/namespaces/kube-system/secrets"}
		keys := []string{"Secret kube-system/" + framework.DigestKeySecretName}
		for _, setName := range sensitiveSetNames {
			paths = append(paths, "/api/v1/namespaces/kube-system/configmaps/resourceset."+setName)
			keys = append(keys, "ConfigMap kube-system/resourceset."+setName)
		}
		for _, cluster := range env.Clusters {
			writes := afterUpgrade.workloadWrites[cluster.Name].Filter(framework.Request.Succeeded)
			Expect(writes.Paths()).To(ConsistOf(paths), "cluster %s", cluster.Name)
			Expect(afterUpgrade.workloadWrites[cluster.Name].Paths()).To(HaveEach(BeElementOf(paths)), "cluster %s", cluster.Name)
			Expect(listChangedObjects(beforeUpgrade.workloads[cluster.Name], afterUpgrade.workloads[cluster.Name])).To(ConsistOf(keys), "cluster %s", cluster.Name)
		}
	})

	It("writes nothing after a second start", func() {
		for _, cluster := range env.Clusters {
			Expect(afterRestart.workloadWrites[cluster.Name]).To(BeEmpty(), "cluster %s", cluster.Name)
		}
		Expect(encodeBindingSpecs(afterRestart.management)).To(BeComparableTo(encodeBindingSpecs(afterUpgrade.management)))
		Expect(getHistoryVersions(afterRestart.management)).To(BeComparableTo(getHistoryVersions(afterUpgrade.management)))
		Expect(summarizeSets(afterRestart.management)).To(BeComparableTo(summarizeSets(afterUpgrade.management)))
		Expect(summarizeBindings(afterRestart.management)).To(BeComparableTo(summarizeBindings(afterUpgrade.management)))
	})

	It("does not repeat ApplyOnce", func() {
		for _, cluster := range env.Clusters {
			expectApplyOnceNotRepeated(afterUpgrade.workloads[cluster.Name])
		}
	})

	It("creates, changes and deletes no history Secret of a set that reads no Secret", func() {
		before, after := getHistoryVersions(beforeUpgrade.management), getHistoryVersions(afterUpgrade.management)
		for _, setName := range secretReaderNames {
			hasPrefix := func(key, _ string) bool { return strings.HasPrefix(key, upgrade.Namespace+"/resourceset."+setName+".") }
			maps.DeleteFunc(before, hasPrefix)
			maps.DeleteFunc(after, hasPrefix)
		}
		Expect(after).To(BeComparableTo(before))
	})

	It("preserves the revision, rollout progress, counts and conditions of each set, apart from renamed revisions", func() {
		expected, actual := summarizeSets(managementFixture), summarizeSets(afterUpgrade.management)
		for key, summary := range expected {
			newNames := findRenamedRevisions(path.Base(key))
			for _, revision := range []*string{&summary.Revision, &summary.Rollout.Target, &summary.Rollout.LastGood} {
				*revision = cmp.Or(newNames[*revision], *revision)
			}
			expected[key] = summary
		}
		Expect(actual).To(BeComparableTo(expected))
	})

	It("preserves the spec of each binding, apart from the digests of secret content", func() {
		Expect(encodeBindingSpecs(maskSecretDigests(afterUpgrade.management))).To(BeComparableTo(encodeBindingSpecs(maskSecretDigests(managementFixture))))
	})

	It("preserves the conditions of each binding, and status.observed of each applied binding that reads no Secret", func() {
		Expect(summarizeBindings(maskSecretDigests(afterUpgrade.management))).To(BeComparableTo(summarizeBindings(maskSecretDigests(managementFixture))))
	})
})

func expectApplyOnceNotRepeated(workload upgrade.Snapshot) {
	GinkgoHelper()
	values := map[string]string{}
	for _, configMap := range decodeObjects[corev1.ConfigMap](workload, "ConfigMap") {
		values[configMap.Name] = configMap.Data["value"]
	}
	Expect(values).To(HaveKeyWithValue("once-unchanged", "original"))
	Expect(values).To(HaveKeyWithValue("once-edited", "manual"))
	Expect(values).To(HaveKeyWithValue("once-preexisting", "manual"))
	Expect(values).To(HaveKeyWithValue("reapplied", "manual"))
	Expect(values).NotTo(HaveKey("once-deleted"))
	Expect(values).NotTo(HaveKey("once-added"))
	Expect(values).NotTo(HaveKey("secret-once"))
}

// listChangedObjects returns the objects that were created, updated or deleted, as "Kind namespace/name".
func listChangedObjects(before, after upgrade.Snapshot) (keys []string) {
	oldVersions, newVersions := getResourceVersions(before), getResourceVersions(after)
	for key := range sets.KeySet(oldVersions).Union(sets.KeySet(newVersions)) {
		if oldVersions[key] != newVersions[key] {
			keys = append(keys, key)
		}
	}
	return keys
}

func getResourceVersions(snapshot upgrade.Snapshot) map[string]string {
	versions := map[string]string{}
	for _, object := range snapshot {
		versions[object.GetKind()+" "+client.ObjectKeyFromObject(object).String()] = object.GetResourceVersion()
	}
	return versions
}

func getHistoryVersions(snapshot upgrade.Snapshot) map[string]string {
	GinkgoHelper()
	versions := map[string]string{}
	for key, secret := range decodeObjects[corev1.Secret](snapshot, "Secret") {
		if secret.Type == "addons.cluster.x-k8s.io/history" {
			versions[key] = secret.ResourceVersion
		}
	}
	Expect(versions).NotTo(BeEmpty())
	return versions
}

// encodeBindingSpecs returns JSON, because decoding to the current types would hide a renamed or removed field.
func encodeBindingSpecs(snapshot upgrade.Snapshot) map[string]string {
	GinkgoHelper()
	specs := map[string]string{}
	for _, object := range snapshot {
		if object.GetKind() == "ResourceSetBinding" {
			specs[object.GetName()] = string(must(json.MarshalIndent(object.Object["spec"], "", " ")))
		}
	}
	Expect(specs).NotTo(BeEmpty())
	return specs
}

// The summaries omit messages, whose text may change between releases, and the conditions and counts that the release lacks.
type setSummary struct {
	Revision   string
	Rollout    addonsv1.RolloutStatus
	Clusters   addonsv1.ClusterCounts
	Conditions map[string]string
}

type bindingSummary struct {
	Observed   string
	Conditions map[string]string
}

func summarizeSets(snapshot upgrade.Snapshot) map[string]setSummary {
	summaries := map[string]setSummary{}
	for key, set := range decodeSets(snapshot) {
		summary := setSummary{Revision: set.Status.Revision, Clusters: set.Status.Clusters, Conditions: summarizeConditions(set.Status.Conditions)}
		summary.Clusters.Healthy, summary.Clusters.Unhealthy = 0, 0
		if set.Status.Rollout != nil {
			summary.Rollout = *set.Status.Rollout
			summary.Rollout.Message = ""
		}
		summaries[key] = summary
	}
	return summaries
}

func summarizeBindings(snapshot upgrade.Snapshot) map[string]bindingSummary {
	summaries := map[string]bindingSummary{}
	for key, binding := range decodeBindings(snapshot) {
		summary := bindingSummary{Conditions: summarizeConditions(binding.Status.Conditions)}
		// In other bindings, status.observed can depend on the text of an error.
		if meta.IsStatusConditionTrue(binding.Status.Conditions, addonsv1.ResourcesAppliedCondition) {
			summary.Observed = binding.Status.Observed
		}
		summaries[key] = summary
	}
	return summaries
}

func summarizeConditions(conditions []metav1.Condition) map[string]string {
	summaries := map[string]string{}
	for _, condition := range conditions {
		summaries[condition.Type] = string(condition.Status) + " " + condition.Reason
	}
	delete(summaries, addonsv1.HealthyCondition)
	return summaries
}
