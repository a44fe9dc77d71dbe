package provider_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// startManager runs the released manager on kubectlManagement until the spec ends, and then expects it to exit with code 0.
func startManager(flags ...string) *framework.Manager {
	GinkgoHelper()
	manager := must(kubectlManagement.StartManager(ctx, newReleasedManagerOptions(flags...)))
	DeferCleanup(func() {
		GinkgoWriter.Println(manager.ReadLog())
		Expect(manager.Stop()).To(Succeed())
	})
	return manager
}

func scrapeSecureMetrics(manager *framework.Manager, token string) (string, error) {
	// The manager generates a self-signed certificate, so there is no CA to verify it with.
	config := &rest.Config{Host: "https://" + manager.DiagnosticsAddress, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	body, err := must(kubernetes.NewForConfig(config)).RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return "", err
	}
	return string(body), nil
}

var _ = Describe("The manager", func() {
	It("has the flags of a Cluster API provider", func() {
		help := runCommand(releaseDir, nil, "sh", "-c", releasedBinaryPath("manager")+" --help 2>&1 || true")
		for flag := range strings.FieldsSeq(`kubeconfig namespace watch-filter leader-elect leader-elect-lease-duration
			leader-elect-renew-deadline leader-elect-retry-period health-addr profiler-address sync-period kube-api-qps kube-api-burst
			diagnostics-address insecure-diagnostics tls-min-version tls-cipher-suites feature-gates logging-format v`) {
			Expect(help).To(ContainSubstring("--" + flag + " "))
		}
	})

	It("prefers --kubeconfig to KUBECONFIG, and watches only --namespace", func() {
		watched, other := newFixture(kubectlManagement, workload), newFixture(kubectlManagement, workload)
		watched.createConfigMapSet("scoped")
		other.createConfigMapSet("scoped")
		link := must(kubectlManagement.NewLink(0))
		startManager("--namespace="+watched.name, "--kubeconfig="+must(kubectlManagement.WriteManagerKubeconfig(ctx, framework.ManagerOptions{Link: link, Installed: true})))
		Eventually(watched.getSetStatus).WithArguments("scoped").Should(beApplied(1))
		Consistently(other.link.Requests).Should(BeEmpty())
		watches := link.Requests().Filter(framework.Request.IsWatch)
		Expect(watches).To(And(Not(BeEmpty()), HaveEach(HaveField("Path", ContainSubstring("/namespaces/"+watched.name+"/")))))
	})

	It("shards by --watch-filter, with a leader for each shard", func() {
		red, blue := newFixture(kubectlManagement, workload, clusterv1.WatchLabel+"=red"), newFixture(kubectlManagement, workload, clusterv1.WatchLabel+"=blue")
		red.createConfigMapSet("shard")
		blue.createConfigMapSet("shard")
		red.labels = blue.labels
		otherShardLink := red.createCluster("of-the-other-shard", workload)

		startManager("--watch-filter=red", "--leader-elect")
		Eventually(red.getSetStatus).WithArguments("shard").Should(And(beApplied(1), HaveField("Clusters.Matched", int32(1))))
		Consistently(blue.link.Requests).Should(BeEmpty())
		Expect(blue.getSetStatus("shard")).To(Equal(addonsv1.ResourceSetStatus{ObservedGeneration: -1}))
		startManager("--watch-filter=blue", "--leader-elect")
		Eventually(blue.getSetStatus).WithArguments("shard").Should(beApplied(1))
		Expect(otherShardLink.Requests()).To(BeEmpty())
		Expect(red.listBindings()).To(ConsistOf(HaveField("Labels", HaveKeyWithValue(clusterv1.WatchLabel, "red"))))
	})

	It("serves metrics only to subjects with the metrics reader role", func() {
		f := newFixture(kubectlManagement, workload)
		manager := startManager("--namespace="+f.name, "--insecure-diagnostics=false")
		f.createConfigMapSet("counted")
		f.createSet("failing", newDestructiveSpec(addonsv1.Reconcile, f.applySource("failing", f.buildManifests("first", "Not_A_Name"))))
		Eventually(f.getSetStatus).WithArguments("counted").Should(beApplied(1))
		Expect(workload.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("counted")})).To(Succeed())

		tokens := map[string]string{}
		for _, name := range []string{"reader", "unprivileged"} {
			Expect(kubectlManagement.Apply(ctx, &corev1.ServiceAccount{ObjectMeta: f.newObjectMeta(name)})).To(Succeed())
			tokens[name] = must(kubectlManagement.CreateToken(ctx, f.name, name))
		}
		must(kubectlManagement.RunKubectl(ctx, "create", "clusterrolebinding", f.name, "--clusterrole=capi-resourceset-metrics-reader", "--serviceaccount="+f.name+":reader"))
		Eventually(scrapeSecureMetrics).WithArguments(manager, tokens["reader"]).Should(And(
			ContainSubstring(`resourceset_clusters{state="applied"} 1`), ContainSubstring(`resourceset_clusters{state="failed"} 1`),
			MatchRegexp(`resourceset_failures_total\{reason="ApplyFailed",.*set_name="[^"]*-failing".*\} 1`), MatchRegexp(`resourceset_repairs_total\{.*set_name="[^"]*-counted".*\} 1`),
			MatchRegexp(`resourceset_apply_duration_seconds_count [1-9]`)))
		Expect(scrapeSecureMetrics(manager, "")).Error().To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))
		Expect(scrapeSecureMetrics(manager, tokens["unprivileged"])).Error().To(MatchError(apierrors.IsForbidden, "IsForbidden"))

		metrics := must(scrapeSecureMetrics(manager, tokens["reader"]))
		Expect(metrics).NotTo(ContainSubstring(strings.TrimPrefix(f.link.Config().Host, "https://")), "label cardinality must not grow with the number of clusters")
	})

	It("records every created object in the inventory when the leader is killed during an apply", func() {
		f := newFixture(kubectlManagement, workload)
		flags := []string{
			"--namespace=" + f.name, "--leader-elect",
			"--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=200ms",
		}
		leader := startManager(flags...)
		f.createConfigMapSet("elected")
		Eventually(f.getSetStatus).WithArguments("elected").Should(beApplied(1))
		startManager(flags...)

		// Of the 12 writes, the first 4 succeed, the next 4 reach the server but get no response, and the last 4 never reach it.
		var writes, droppedResponses atomic.Int32
		f.link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if !framework.NewRequest(r).IsWrite() || !strings.Contains(r.URL.Path, "/namespaces/"+f.name) {
				forward.ServeHTTP(w, r)
				return
			}
			switch n := writes.Add(1); {
			case n <= 4:
				forward.ServeHTTP(w, r)
				return
			case n <= 8:
				forward.ServeHTTP(httptest.NewRecorder(), r)
				droppedResponses.Add(1)
			}
			<-r.Context().Done()
		})
		var names []string
		for i := range 12 {
			names = append(names, fmt.Sprint("part-", i))
		}
		set := f.createSet("once", newDestructiveSpec(addonsv1.ApplyOnce, f.applySource("once", f.buildManifests("first", names...))))
		Eventually(droppedResponses.Load).Should(BeEquivalentTo(4))
		leader.Kill()
		f.link.SetHook(nil)

		Eventually(f.getSetStatus).WithArguments("once").Should(beApplied(1))
		Expect(names).To(HaveEach(WithTransform(f.checkExists, Succeed())))
		By("deleting the set, which deletes only the objects that its inventory records as created")
		Expect(f.getInventories()).To(ContainElement(HaveField("Objects", And(HaveLen(len(names)), HaveEach(HaveField("Created", true))))))
		Expect(kubectlManagement.Client.Delete(ctx, set)).To(Succeed())
		Eventually(func() []string {
			return slices.DeleteFunc(slices.Clone(names), func(n string) bool { return apierrors.IsNotFound(f.checkExists(n)) })
		}).Should(BeEmpty())
	})

	It("logs JSON with --logging-format=json, logs no error for a provisioning cluster, and logs nothing when idle", func() {
		f := newFixture(kubectlManagement, workload)
		f.link.Disconnect()
		must(kubectlManagement.RunKubectl(ctx, "patch", "cluster", "one", "-n", f.name, "--subresource=status", "--type=merge", "-p", `{"status":null}`))
		manager := startManager("--namespace="+f.name, "--logging-format=json")
		f.createConfigMapSet("quiet")
		Eventually(f.getSetStatus).WithArguments("quiet").Should(haveCondition(addonsv1.ResourcesAppliedCondition, metav1.ConditionUnknown,
			HaveField("Message", ContainSubstring("connection refused"))))
		unreachableLog := manager.ReadLog()
		Consistently(manager.ReadLog).Should(Equal(unreachableLog))
		Expect(f.link.Resume()).To(Succeed())
		Eventually(f.getSetStatus).WithArguments("quiet").Should(beApplied(1))
		waitUntilIdle(f.link)

		log := manager.ReadLog()
		Consistently(manager.ReadLog).Should(Equal(log))
		Expect(log).NotTo(BeEmpty())
		for line := range strings.Lines(log) {
			var entry map[string]json.RawMessage
			Expect(json.Unmarshal([]byte(line), &entry)).To(Succeed(), line)
			Expect(entry).To(HaveKey("v"), "expected no error entry (an entry without the key v is an error): %s", line)
		}
	})
})
