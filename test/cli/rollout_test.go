package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var _ = Describe("rollout", func() {
	// rollOut updates the set to version, waits for the rollout, and returns its revision.
	rollOut := func(version string) string {
		GinkgoHelper()
		Expect(runWithStdin(configMapYAML("a", version), "create", namespace, "-f", "-")).To(exitWith(0))
		Expect(runCLI("rollout", "status", namespace, "--timeout=45s")).To(exitWith(0))
		Expect(getWorkloadValue("a")).To(Equal(version))
		return getSet().Status.Rollout.Target
	}
	rollOutTwoRevisions := func() (first string) {
		GinkgoHelper()
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1"))
		mergePatch(management.Server, getSet(), `{"spec": {"rollout": {}}}`)
		first = rollOut("1")
		rollOut("2")
		return first
	}
	undoTo := func(revision string) {
		GinkgoHelper()
		Expect(runCLI("rollout", "undo", namespace, "--to-revision", revision)).To(exitWith(0))
		Expect(runCLI("rollout", "status", namespace, "--timeout=45s")).To(exitWith(0, "Revision "+revision+": Complete"))
	}

	DescribeTable("undoes while the content is invalid", func(invalidateSet func()) {
		first := rollOutTwoRevisions()
		invalidateSet()
		Expect(runCLI("rollout", "status", namespace, "--timeout=45s")).To(exitWith(1, "cannot be rolled out"))
		undoTo(first)
		Expect(getWorkloadValue("a")).To(Equal("1"))
	}, Entry("for a source that cannot be parsed", func() {
		mergePatch(management.Server, &corev1.ConfigMap{ObjectMeta: newObjectMeta(namespace)}, `{"data": {"stdin": "a: ["}}`)
	}), Entry("for an invalid spec", func() {
		mergePatch(management.Server, getSet(), `{"spec": {"resources": [{"kind": "ConfigMap", "name": "`+namespace+`", "when": "1 +"}]}}`)
	}))

	It("does not roll back again when the rolled-back content is restored", func() {
		undoTo(rollOutTwoRevisions())
		rollOut("3")
		Expect(getSet().Annotations).NotTo(HaveKey(addonsv1.UndoAnnotation))
		rollOut("2")
	})

	It("watches a rollout, reports one that halts, and undoes it", func() {
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1"))
		Expect(runCLI("rollout", "history", namespace)).To(exitWith(2, "has no spec.rollout"))
		mergePatch(management.Server, getSet(), `{"spec": {"rollout": {}}}`)
		rolloutStatusArgs := []string{"rollout", "status", namespace, "--timeout=45s"}
		Expect(runCLI(rolloutStatusArgs...)).To(exitWith(0, "Complete, 1 of 1 cluster updated"))
		first := getSet().Status.Revision
		Expect(runCLI("rollout", "undo", namespace)).To(exitWith(2, "no other revision"))

		Expect(runWithStdin(configMapYAML("a", "2"), "create", namespace, "-f", "-")).To(exitWith(0))
		Expect(runCLI(rolloutStatusArgs...)).To(exitWith(0))
		Expect(getWorkloadValue("a")).To(Equal("2"))

		Expect(runWithStdin(configMapYAML("a", "3")+configMapYAML("Bad", "1"), "create", namespace, "-f", "-")).To(exitWith(0))
		Expect(runCLI(rolloutStatusArgs...)).To(exitWith(1, "Halted.*ConfigMap/.*/Bad"))
		Expect(runCLI("rollout", "history", namespace)).To(exitWith(0, first+` +\S+ +Complete\n`, "Complete +last good\n", "Halted +current sources, target\n"))

		Expect(runCLI("rollout", "undo", namespace)).To(exitWith(0))
		Expect(runCLI(rolloutStatusArgs...)).To(exitWith(0))
		Expect(getWorkloadValue("a")).To(Equal("2"))
		Expect(runCLI("rollout", "undo", namespace, "--to-revision", first)).To(exitWith(0))
		Expect(runCLI(rolloutStatusArgs...)).To(exitWith(0, "Revision "+first+": Complete"))
		Expect(getWorkloadValue("a")).To(Equal("1"))
		Expect(runCLI("rollout", "undo", namespace, "--to-revision", "abc")).To(exitWith(2, "not in the history"))
	})
})
