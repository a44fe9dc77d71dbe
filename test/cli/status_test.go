package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("status", func() {
	It("lists failures first, and groups clusters into rows", func() {
		addCluster("good")
		createSetAndWait(configMapYAML("a", "1"))
		for i := range 30 {
			cluster := framework.NewCluster(namespace, fmt.Sprintf("bad-%02d", i), map[string]string{"addon": "yes"})
			Expect(management.Apply(ctx, cluster, framework.NewKubeconfigSecret(cluster, []byte("not a kubeconfig")))).To(Succeed())
		}
		Eventually(func() int32 { return getSet().Status.Clusters.Failed }).Should(BeEquivalentTo(30))

		table := runCLI("status")
		Expect(table).To(exitWith(0, `^SET +STATE +COUNT +CLUSTERS +MESSAGE\n\S+ +Failed +1/31 +bad-00 +.*kubeconfig`,
			`Failed +25/31 +bad-05,bad-06,bad-07 \+22 more`, `Ready +1/31 +good\n$`))
		Expect(strings.Count(table.Out, "\n")).To(Equal(8))
		Expect(strings.Count(runCLI("status", "-o", "wide").Out, "\n")).To(Equal(32))
		Expect(runCLI("status", "-A", "--cluster", namespace+"/good", "-o", "yaml")).To(exitWith(0, "cluster: good\n", "state: Ready\n"))
		Expect(runCLI("status", "--cluster", "good", "--wait")).To(exitWith(0))
		Expect(runCLI("status", "--wait", "--timeout=1s")).To(exitWith(1, "Failed", "timed out"))
		Expect(runCLI("status", "--cluster", "typo")).To(exitWith(2, "Cluster/typo not found"))
	})

	It("does not treat a stale status as the status of the current sources", func() {
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1"))
		manager.Kill()
		Expect(runWithStdin(configMapYAML("a", "2")+deploymentYAML(""), "create", namespace, "-f", "-")).To(exitWith(0, "ResourceSet/.* unchanged"))
		waitSession := startCLI(management.KubeconfigFile, "", "status", namespace, "--wait")
		watchSession := startCLI(management.KubeconfigFile, "", "status", "--watch")
		Eventually(watchSession).Should(gbytes.Say("Ready"))
		Consistently(waitSession).ShouldNot(gexec.Exit())

		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(waitSession).Should(gexec.Exit(0))
		Expect(getWorkloadValue("a")).To(Equal("2"))
		Eventually(watchSession).Should(gbytes.Say("Applied .*Deployment"))
		Eventually(watchSession.Interrupt()).Should(gexec.Exit(0))
		Expect(runCLI("status", namespace, "--wait=ready", "--timeout=1s")).To(exitWith(1, "Deployment/.*/web"))
	})

	It("retries during an outage, and lists only the set's bindings", func() {
		addCluster("one")
		createSetAndWait(configMapYAML("a", "1"))
		manager.Kill()
		Expect(runWithStdin(configMapYAML("a", "2"), "create", namespace, "-f", "-")).To(exitWith(0))
		var unavailable atomic.Bool
		link, kubeconfig := newManagementProxy(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if unavailable.Load() {
				framework.RespondWithError(w, http.StatusServiceUnavailable, "restarting")
				return
			}
			forward.ServeHTTP(w, r)
		})
		listBindingRequests := func() framework.Requests { return link.Requests().WithPath("/resourcesetbindings") }
		waitForNextPolls := func() {
			GinkgoHelper()
			Eventually(func() int { return len(listBindingRequests()) }).Should(BeNumerically(">", len(listBindingRequests())+1))
		}
		waitSession := startCLI(kubeconfig, "", "status", namespace, "--wait")
		waitForNextPolls()
		unavailable.Store(true)
		Eventually(waitSession.Err).Should(gbytes.Say("restarting; retrying"))
		unavailable.Store(false)
		waitForNextPolls()
		link.Disconnect()
		Eventually(waitSession.Err).Should(gbytes.Say("retrying"))
		Expect(runCommand(newCommand(kubeconfig, "", "status", namespace, "--wait"))).To(exitWith(2))

		Expect(link.Resume()).To(Succeed())
		Expect(manager.Restart(ctx)).To(Succeed())
		Eventually(waitSession).Should(gexec.Exit(0))
		Expect(listBindingRequests()).To(HaveEach(HaveField("Query", HaveKeyWithValue("labelSelector", ConsistOf(addonsv1.SetNameLabel+"="+namespace)))))
	})

	It("shows a set that selects nothing, a missing source, and a global set", func() {
		createSetAndWait(configMapYAML("a", "1"))
		Expect(runCLI("status")).To(exitWith(0, "Idle .*matches no Cluster"))
		Expect(runCLI("status", namespace, "--wait")).To(exitWith(1, "Idle", "no Cluster is selected"))
		addCluster("one")
		global := &expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		global.Spec.AllClusters, global.Spec.SourceNamespace = true, namespace
		global.Spec.NamespaceSelector.MatchLabels = map[string]string{corev1.LabelMetadataName: namespace}
		global.Spec.Resources = []addonsv1.Source{{Kind: "ConfigMap", Name: "typo"}}
		Expect(management.Client.Create(ctx, global)).To(Succeed())
		Eventually(runCLI).WithArguments("status", "globalresourceset/"+namespace).Should(exitWith(0, "GlobalResourceSet/.* Failed +1/1 +"+namespace+"/one +ConfigMap/typo"))
	})
})
