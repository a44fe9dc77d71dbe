package e2e_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// fixedAddressCount is the number of addresses that specs have taken. The servers are shared, so none is reused.
var fixedAddressCount int

// allocateAddressFields returns two Service specs without the braces: one with an unused clusterIP, and one with an
// unused nodePort. Both are in the band that the server avoids when it allocates dynamically.
func allocateAddressFields() (clusterIP, nodePort string) {
	fixedAddressCount++
	return fmt.Sprintf("clusterIP: 127.77.0.%d, ports: [{port: 80}]", 100+fixedAddressCount),
		fmt.Sprintf("type: NodePort, ports: [{port: 80, nodePort: %d}]", 30000+fixedAddressCount)
}

func buildService(name, spec string) string {
	return buildManifest("v1", "Service", name, "spec: {"+spec+"}")
}

var _ = Describe("An object that needs a value that another object holds", func() {
	var (
		f                   *fixture
		c                   *testCluster
		clusterIP, nodePort string
	)
	BeforeEach(func() {
		f = newFixture()
		c = f.createCluster("a", apiOnlyServer1)
		clusterIP, nodePort = allocateAddressFields()
	})
	buildServices := func(prefix, fields string) []string {
		return []string{buildService(prefix+"-ip", clusterIP+fields), buildService(prefix+"-port", nodePort+fields)}
	}
	// expectHoldersKept applies manifests, and verifies that the Services old-ip and old-port are named and not deleted.
	expectHoldersKept := func(set *testSet, manifests ...string) {
		GinkgoHelper()
		listUIDs := func() (uids []string) {
			for _, holder := range buildServices("old", "") {
				uids = append(uids, c.getField(holder, "/metadata/uid"))
			}
			return uids
		}
		oldUIDs := listUIDs()
		f.applySource("cni", manifests...)
		Eventually(set.getFailureMessages).Should(ContainElements(
			And(ContainSubstring("/new-ip"), ContainSubstring("Service/"+f.namespace+"/old-ip")),
			And(ContainSubstring("/new-port"), ContainSubstring("Service/"+f.namespace+"/old-port"))))
		Consistently(listUIDs).Should(Equal(oldUIDs))
	}
	createPruningSet := func(manifests ...string) *testSet {
		GinkgoHelper()
		return f.createSet("cni", setSpec{Prune: true}, f.applySource("cni", manifests...)).waitUntilApplied()
	}

	It("replaces a Service that is pruned", func() {
		set := createPruningSet(buildServices("old", "")...)
		set.editSource("cni", buildServices("new", "")...)
		Expect(buildServices("new", "")).To(HaveEach(Satisfy(c.hasObject)))
		Expect(buildServices("old", "")).NotTo(ContainElement(Satisfy(c.hasObject)))
		Eventually(set.pollInventory(c)).Should(ConsistOf("new-ip", "new-port"))
	})

	It("replaces the default PriorityClass that is pruned", func() {
		build := func(name string) string {
			manifest := buildManifest("scheduling.k8s.io/v1", "PriorityClass", f.uniqueName(name), "value: 1\nglobalDefault: true")
			// A default PriorityClass would change the Pods of later specs.
			DeferCleanup(func() {
				c.link.Disconnect()
				Expect(client.IgnoreNotFound(c.server.Client.Delete(ctx, c.parseManifest(manifest)))).To(Succeed())
			})
			return manifest
		}
		oldClass, newClass := build("old"), build("new")
		createPruningSet(oldClass).editSource("cni", newClass)
		Expect(c.hasObject(newClass)).To(BeTrue())
		Expect(c.hasObject(oldClass)).To(BeFalse())
	})

	It("is re-created with its own nodePort under onImmutableChange: Recreate", func() {
		set := f.createSet("cni", setSpec{OnImmutableChange: addonsv1.ImmutableRecreate}, f.applySource("cni", buildService("dns", nodePort))).waitUntilApplied()
		oldUID := c.getObject(buildService("dns", "")).GetUID()
		address, _, _ := strings.Cut(clusterIP, ",")
		edited := buildService("dns", nodePort+", "+address)
		set.editSource("cni", edited)
		Expect(c.getObject(edited).GetUID()).NotTo(Equal(oldUID))
		Expect(address).To(HaveSuffix(c.getField(edited, "/spec/clusterIP")))
		Expect(nodePort).To(ContainSubstring(c.getField(edited, "/spec/ports/0/nodePort")))
	})

	Context("names the holder and does not delete it", func() {
		It("without prune", func() {
			set := f.createSet("cni", setSpec{}, f.applySource("cni", buildServices("old", "")...)).waitUntilApplied()
			expectHoldersKept(set, buildServices("new", "")...)
		})

		It("if the holder is not in the set", func() {
			c.installManifests(helmInstaller, buildServices("old", "")...)
			expectHoldersKept(createPruningSet(buildConfigMap("config", "1")), buildServices("new", "")...)
		})

		It("if the holder was adopted", func() {
			c.installManifests(helmInstaller, buildServices("old", "")...)
			expectHoldersKept(createPruningSet(buildServices("old", "")...), buildServices("new", "")...)
		})

		It("if the holder opts out of pruning, in its manifest or in the cluster", func() {
			holders := buildServices("old", "")
			set := createPruningSet(withPruneAnnotation(holders[0], "false"), holders[1])
			c.mergeFields(holders[1], `metadata: {annotations: {addons.cluster.x-k8s.io/prune: "false"}}`, "someone")
			expectHoldersKept(set, buildServices("new", "")...)
		})

		It("if the new object has another error", func() {
			expectHoldersKept(createPruningSet(buildServices("old", "")...), buildServices("new", ", sessionAffinity: Invalid")...)
		})

		It("if another object of the set fails", func() {
			invalid := buildWorkload("invalid", workloadFields{spec: "replicas: -1"})
			expectHoldersKept(createPruningSet(buildServices("old", "")...), append(buildServices("new", ""), invalid)...)
		})
	})
})
