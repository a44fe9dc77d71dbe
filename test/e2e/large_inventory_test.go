package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/simulated"
)

// buildRandomlyNamedObjects returns the manifests of count ServiceAccounts whose names compress poorly.
func buildRandomlyNamedObjects(count, nameLength int) []string {
	const alphabet = "abcdefghijklmnopqrstuvwxyz0123456789"
	random := rand.New(rand.NewPCG(uint64(nameLength), 0))
	manifests := make([]string, count)
	for i := range manifests {
		var name strings.Builder
		for range nameLength {
			name.WriteByte(alphabet[random.IntN(len(alphabet))])
		}
		manifests[i] = fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %q}}", name.String())
	}
	return manifests
}

var _ = Describe("A set with the maximum number of objects", func() {
	// The limit under test is the size of a binding on the real management cluster. The workload cluster is simulated,
	// because its 9,000 writes would dominate the duration.
	It("renames all of them to names of the maximum length, and keeps track of them across a restart", func() {
		const objectCount = 3000
		f := newFixture()
		var workloadClient client.Client
		c := f.createCluster("a", apiOnlyServer1, func(c *testCluster) {
			server := must(simulated.NewModel(ctx, c.server.Config)).NewServer()
			c.link.Disconnect()
			c.link = must(testEnv.NewLink(server, 0))
			config := must(testEnv.NewLink(server, 0)).Config()
			config.ContentType = runtime.ContentTypeJSON
			workloadClient = must(client.New(config, client.Options{}))
		})
		set := f.createSet("large", setSpec{Prune: true}, f.applySource("large", buildRandomlyNamedObjects(objectCount, 63)...))
		waitUntilReady := func() {
			GinkgoHelper()
			Eventually(set.getReadyCondition, "2m", "200ms").Should(MatchRegexp("^(True|False) "))
			Expect(set.getAppliedCondition()).To(haveCondition("True Applied", "1/1"))
			Eventually(set.getReadyCondition).Should(haveCondition("True Ready"))
		}
		waitUntilReady()
		f.waitUntilIdle()
		firstRevision := set.getLatest().Status.Revision

		f.applySource("large", buildRandomlyNamedObjects(objectCount, 253)...)
		Eventually(set.getLatest).ShouldNot(HaveField("Status.Revision", firstRevision))
		waitUntilReady()
		Expect(c.getObjectWrites()).To(HaveLen(2*objectCount), "one apply and one delete for each object")
		var accounts corev1.ServiceAccountList
		Expect(workloadClient.List(ctx, &accounts, client.InNamespace(f.namespace))).To(Succeed())
		countsByNameLength := map[int]int{}
		for _, account := range accounts.Items {
			countsByNameLength[len(account.Name)]++
		}
		Expect(countsByNameLength).To(Equal(map[int]int{253: objectCount}))

		By("checking the size of the inventory ConfigMap, which the simulated server does not limit")
		f.waitUntilIdle()
		var inventory corev1.ConfigMap
		Expect(workloadClient.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: set.object.Reference().FieldManager()}, &inventory)).To(Succeed())
		Expect(inventory.Size()).To(BeNumerically("<", corev1.MaxSecretSize))
		Expect(inventory.Data["objects"]).To(MatchRegexp(`/[a-z0-9]{253} `))

		By("restarting without that ConfigMap, so that only the binding can list the objects")
		manager.Kill()
		Expect(workloadClient.Delete(ctx, &inventory)).To(Succeed())
		f.applySource("large", buildRandomlyNamedObjects(objectCount-1, 253)...)
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(func() int { return len(c.getObjectWrites().Deletes()) }).Should(Equal(1))
		Expect(c.getObjectWrites()).To(HaveLen(1))
	})
})
