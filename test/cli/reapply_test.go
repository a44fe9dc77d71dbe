package cli_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("reapply", func() {
	It("applies an ApplyOnce set again, on one cluster or on all", func() {
		one, two := addCluster("one"), addCluster("two")
		createSetAndWait(configMapYAML("a", "1"), "--strategy=ApplyOnce")
		createSetAndWait(configMapYAML("a", "2"))
		Expect(getWorkloadValue("a")).To(Equal("1"))
		Expect(runCLI("status", namespace, "--wait")).To(exitWith(1, "an edit is not applied: cluster one"))
		two.ResetRequests()

		Expect(runCLI("reapply", namespace, "--cluster", "one")).To(exitWith(0))
		Expect(runCLI("status", namespace, "--wait", "--cluster", "one")).To(exitWith(0))
		Expect(runCLI("status", namespace, "--wait")).To(exitWith(1, "an edit is not applied: cluster two"))
		Expect(getWorkloadValue("a")).To(Equal("2"))
		Expect(listObjectWrites(two)).To(BeEmpty())

		one.ResetRequests()
		Expect(runCLI("reapply", namespace)).To(exitWith(0))
		Expect(runCLI("status", namespace, "--wait")).To(exitWith(0))
		Expect([]framework.Requests{listObjectWrites(one), listObjectWrites(two)}).To(HaveEach(Not(BeEmpty())))
	})
})
