package e2e_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// deleteHistory kills the manager, deletes the history Secrets, and returns them as a backup would store them.
func (rf rolloutFixture) deleteHistory() []corev1.Secret {
	GinkgoHelper()
	manager.Kill()
	backup := rf.listHistory()
	for i, secret := range backup {
		Expect(management.Client.Delete(ctx, &secret)).To(Succeed())
		backup[i].ObjectMeta = metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name, Labels: secret.Labels}
	}
	return backup
}

// restoreSet replaces the set with a copy that has a new UID and no status.
func (rf rolloutFixture) restoreSet() {
	GinkgoHelper()
	old := rf.set.getLatest()
	updateObject(management.Server, rf.set.object, func(set *addonsv1.ResourceSet) { set.Finalizers = nil })
	rf.set.delete()
	*rf.set.object = addonsv1.ResourceSet{ObjectMeta: rf.fixture.newObjectMeta(old.Name), Spec: old.Spec}
	Expect(management.Client.Create(ctx, rf.set.object)).To(Succeed())
}

var _ = Describe("Revisions", func() {
	beOwnedBySet := func(rf rolloutFixture) OmegaMatcher {
		return HaveEach(HaveField("OwnerReferences", ConsistOf(HaveField("UID", rf.set.object.UID))))
	}

	It("are stored only while the set has spec.rollout", func() {
		f := newFixture()
		c := f.createCluster("a", apiOnlyServer2)
		rf := rolloutFixture{fixture: f, set: f.createSet("plain", setSpec{}, f.applySource("cni", buildConfigMap("one", "1"))).waitUntilApplied()}
		Expect(rf.listHistory()).To(BeEmpty())
		Expect(rf.set.getLatest().Status.Rollout).To(BeNil())

		rf.set.updateSpec(func(s *setSpec) { s.Rollout = &addonsv1.Rollout{} })
		rf.waitForCompletion("")
		Expect(rf.listHistory()).To(And(HaveLen(2), beOwnedBySet(rf)))
		rf.set.updateSpec(func(s *setSpec) { s.Rollout = nil })
		Eventually(rf.listHistory).Should(BeEmpty())
		Eventually(rf.getRolloutStatus).Should(BeZero())
		Expect(c.getObjectWrites()).To(BeEmpty())
	})

	It("are limited in number, retained while in use, and deleted with the set", func() {
		f := newFixture()
		a, outdated := f.createCluster("a", apiOnlyServer2), f.createCluster("outdated", apiOnlyServer1)
		rf := rolloutFixture{fixture: f,
			set: f.createSet("cni", setSpec{Rollout: &addonsv1.Rollout{}}, f.applySource("cni", buildConfigMap("one", "0"))).waitUntilApplied()}
		oldest := rf.set.getLatest().Status.Revision
		outdated.setPaused(true)
		Eventually(rf.set.pollBindingApplied(outdated)).Should(haveCondition("Unknown Paused"))
		for i := 1; i <= 12; i++ {
			f.applySource("cni", buildConfigMap("one", fmt.Sprint(i)))
			Eventually(a.pollValue("one")).Should(Equal(fmt.Sprint(i)))
		}
		Eventually(rf.listHistory).Should(And(HaveLen(1+10+1), ContainElement(HaveField("Name", ContainSubstring(oldest)))))

		outdated.setPaused(false)
		Eventually(outdated.pollValue("one")).Should(Equal("12"))
		Eventually(rf.listHistory).Should(HaveLen(1 + 10))
		rf.set.delete()
		Eventually(rf.listHistory).Should(BeEmpty())
	})

	It("do not expose the content of Secret sources", func() {
		const token = "correct-horse-battery"
		f := newFixture()
		c := f.createCluster("a", apiOnlyServer2)
		rf := rolloutFixture{fixture: f,
			set: f.createSet("cni", setSpec{Rollout: &addonsv1.Rollout{}}, f.applySecretSource("cni", buildConfigMap("one", token))).waitUntilApplied()}
		f.applySecretSource("cni", withMetadata(buildConfigMap("one", token), "labels: {a: "+token+"!}"))
		Eventually(rf.getPhase).Should(havePhase("Halted", "ConfigMap/"+f.namespace+"/one"))

		var stored []addonsv1.Source
		for _, secret := range rf.listHistory() {
			stored = append(stored, addonsv1.Source{Kind: addonsv1.SecretKind, Name: secret.Name, CopyTo: &addonsv1.CopyTarget{Namespace: f.namespace}})
		}
		Expect(stored).To(HaveLen(3))
		c.link.ResetRequests()
		reader := f.createSet("reader", setSpec{}, stored...)
		Eventually(reader.pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "has not opted in"))
		Expect(c.link.Writes().WithPath("/secrets")).To(BeEmpty())

		output := must(management.RunKubectl(ctx, "get", "-n", f.namespace, "-o", "yaml", "resourcesets,resourcesetbindings,configmaps,events"))
		Expect(output + manager.ReadLog()).NotTo(ContainSubstring(token))
	})

	It("store content as large as Kubeflow in several Secrets, and support a rollback from them", func() {
		f := newFixture()
		c := f.createCluster("a", apiOnlyServer2)
		// Kubeflow is 10 MB of YAML that compresses to 1 MB. This content has the same size and compresses less well.
		random := rand.NewChaCha8([32]byte{})
		var sources []addonsv1.Source
		values := make([]string, 12)
		for i := range values {
			randomBytes := make([]byte, 120<<10)
			_, _ = random.Read(randomBytes)
			values[i] = base64.StdEncoding.EncodeToString(randomBytes)
			name := fmt.Sprint("part", i)
			sources = append(sources, f.applySource(name, strings.Repeat("# A description of some field.\n", 22_000)+buildConfigMap(name, values[i])))
		}
		rf := rolloutFixture{fixture: f, set: f.createSet("kubeflow", setSpec{Rollout: &addonsv1.Rollout{OnFailure: addonsv1.FailureRollback}}, sources...)}
		rf.waitForCompletion("")
		Expect(len(rf.listHistory())).To(BeNumerically(">=", 1+3))

		manager.Kill()
		f.applySource("part0", buildConfigMap("part0", "new"), buildDeployment("agent", "agent:bad"))
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(c.pollValue("part0")).Should(Equal("new"))
		c.setDeploymentStatus("agent", deploymentFailed)
		Eventually(func() bool { return c.getValue("part0") == values[0] }).Should(BeTrue())
		Eventually(rf.getPhase).Should(havePhase("RolledBack"))
	})

	It("are rebuilt from the sources if the current one is corrupted", func() {
		rf := newRolloutFixture(setSpec{}, "a")
		stored := &corev1.Secret{ObjectMeta: rf.fixture.newObjectMeta(rf.set.object.Reference().FieldManager() + "." + rf.getRolloutStatus().Target + ".0")}
		originalData := getLatest(management.Server, stored).Data
		updateObject(management.Server, stored, func(secret *corev1.Secret) {
			compressed := secret.Data["revision.v1.json.gz"]
			compressed[len(compressed)-6]++
		})
		Eventually(func() map[string][]byte { return getLatest(management.Server, stored).Data }).Should(Equal(originalData))
		Eventually(rf.set.getReadyCondition).Should(haveCondition("True Ready"))
	})

	It("block the rollout when they are missing, until the content changes", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b", "c")
		rf.haltAtSecondCluster()
		rf.deleteHistory()
		rf.resetRequests()
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("False HistoryMissing", "/c is on revision"))
		rf.waitForStableVersions("2 2 1")
		Expect(rf.listHistory()).To(BeEmpty())

		rf.applyVersion("3")
		rf.waitForStableVersions("3 2 1")
	})

	It("do not cause an undone revision to be reapplied when they are deleted", func() {
		rf := newRolloutFixture(setSpec{}, "a", "b")
		firstRevision := rf.getRolloutStatus().LastGood
		rf.applyVersion("2")
		rf.waitForVersions("2 1")
		Eventually(rf.getPhase).Should(havePhase("Progressing"))
		rf.set.setAnnotation(addonsv1.UndoAnnotation, rf.getRolloutStatus().Target+":"+firstRevision)
		rf.waitForVersions("1 1")
		Eventually(rf.getPhase).Should(ContainSubstring("is undone"))
		rf.deleteHistory()
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("False HistoryMissing"))
		rf.waitForStableVersions("1 1")
	})

	DescribeTable("keep a rollout halted after a restore that creates them last", func(versions string, names ...string) {
		rf := newRolloutFixture(setSpec{}, names...)
		rf.haltAtSecondCluster()
		backup := rf.deleteHistory()
		rf.restoreSet()
		rf.resetRequests()
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(rf.set.pollBindingApplied(rf.getCluster("a"))).Should(haveCondition("Unknown WaitingForRollout"))
		Consistently(rf.listHistory).Should(BeEmpty())

		for i := range backup {
			Expect(management.Client.Create(ctx, &backup[i])).To(Succeed())
		}
		Eventually(rf.set.getAppliedCondition).Should(haveCondition("False RolloutHalted", "/b failed"))
		Eventually(rf.listHistory).Should(And(HaveLen(len(backup)), beOwnedBySet(rf)))
		rf.addCluster("new")
		rf.waitForVersions(versions)
		for _, name := range names {
			Expect(rf.getAgentWrites(name)).To(BeEmpty(), name)
		}
	}, Entry("when a cluster has not been updated yet", "2 2 1 1", "a", "b", "c"), Entry("when it halted at the last cluster", "2 2 1", "a", "b"))
})
