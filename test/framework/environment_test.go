package framework_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

func TestEnvironment(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Framework")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func newConfigMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
}

// Other suites treat an empty request log as proof that there were no writes, so this suite tests the log and fault injection.
var _ = Describe("Environment", Ordered, func() {
	var (
		testEnv    *framework.Environment
		link       *framework.Link
		linkClient *kubernetes.Clientset
	)
	createConfigMap := func(ctx context.Context, name string) error {
		_, err := linkClient.CoreV1().ConfigMaps("default").Create(ctx, newConfigMap(name), metav1.CreateOptions{})
		return err
	}
	getConfigMap := func(ctx context.Context, name string) error {
		return testEnv.Management.Client.Get(ctx, client.ObjectKeyFromObject(newConfigMap(name)), &corev1.ConfigMap{})
	}

	BeforeAll(func(ctx context.Context) {
		testEnv = must(framework.Start(ctx, framework.Options{Management: framework.ServerOptions{Controllers: framework.AllControllers()}}))
		DeferCleanup(testEnv.Close)
	})
	BeforeEach(func() {
		link = must(testEnv.Management.NewLink(0))
		linkClient = must(kubernetes.NewForConfig(link.Config()))
	})

	It("streams watches through a link, logs its requests, and counts its watches and connections", func(ctx context.Context) {
		watch := must(linkClient.CoreV1().ConfigMaps("default").Watch(ctx, metav1.ListOptions{}))
		Expect(createConfigMap(ctx, "logged")).To(Succeed())
		Eventually(watch.ResultChan()).Should(Receive())
		Expect(link.Writes()).To(ConsistOf(HaveField("Status", http.StatusCreated)))
		Expect(link.OpenWatchCount()).To(Equal(1))
		Expect(link.OpenConnectionCount()).To(Equal(1))
		watch.Stop()
		Eventually(link.OpenWatchCount).Should(BeZero())
		link.ResetRequests()
		Expect(link.Requests()).To(BeEmpty())
	})

	It("adds one round trip each for the TCP handshake, the TLS handshake and the request", func(ctx context.Context) {
		link.SetRoundTrip(100 * time.Millisecond)
		start := time.Now()
		Expect(createConfigMap(ctx, "slow")).To(Succeed())
		Expect(time.Since(start)).To(BeNumerically(">=", 300*time.Millisecond))
	})

	It("fails requests while a link is disconnected or hanging, and serves them after Resume", func(ctx context.Context) {
		link.Disconnect()
		Expect(createConfigMap(ctx, "refused")).To(MatchError(ContainSubstring("connection refused")))
		Expect(link.Resume()).To(Succeed())
		link.Hang()
		timeoutCtx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		Expect(createConfigMap(timeoutCtx, "blocked")).To(MatchError(context.DeadlineExceeded))
		Expect(link.Resume()).To(Succeed())
		Expect(createConfigMap(ctx, "recovered")).To(Succeed())
	})

	It("lets a hook return an error or drop the response", func(ctx context.Context) {
		link.SetHook(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			framework.RespondWithError(w, http.StatusForbidden, "forbidden by the hook")
		})
		Expect(createConfigMap(ctx, "hooked")).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
		link.SetHook(func(_ http.ResponseWriter, r *http.Request, forward http.Handler) { framework.DropResponse(r, forward) })
		Expect(createConfigMap(ctx, "hooked")).NotTo(Succeed())
		Expect(getConfigMap(ctx, "hooked")).To(Succeed())
	})

	It("reports the Kubernetes version that SetVersion sets", func() {
		Expect(linkClient.ServerVersion()).To(HaveField("GitVersion", HavePrefix("v1.")))
		link.SetVersion("v1.20.7")
		Expect(linkClient.ServerVersion()).To(And(HaveField("GitVersion", "v1.20.7"), HaveField("Minor", "20")))
	})

	It("rotates a Cluster's credentials", func(ctx context.Context) {
		cluster := framework.NewCluster("default", "rotated", nil)
		Expect(testEnv.Management.AddCluster(ctx, cluster, link)).To(Succeed())
		Expect(testEnv.Management.MarkProvisioned(ctx, cluster)).To(Succeed())
		Expect(testEnv.Management.RotateCredentials(ctx, cluster, link)).To(Succeed())
		Expect(createConfigMap(ctx, "rotated")).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))

		secret := framework.NewKubeconfigSecret(cluster, nil)
		Expect(testEnv.Management.Client.Get(ctx, client.ObjectKeyFromObject(secret), secret)).To(Succeed())
		linkClient = must(kubernetes.NewForConfig(must(clientcmd.RESTConfigFromKubeConfig(secret.Data["value"]))))
		Expect(createConfigMap(ctx, "rotated")).To(Succeed())
	})

	It("runs the garbage collector controller", func(ctx context.Context) {
		orphan := newConfigMap("orphan")
		orphan.OwnerReferences = []metav1.OwnerReference{{APIVersion: "cluster.x-k8s.io/v1beta2", Kind: "Cluster", Name: "missing", UID: "missing"}}
		Expect(testEnv.Management.Apply(ctx, orphan)).To(Succeed())
		Eventually(ctx, getConfigMap).WithArguments("orphan").Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("preserves a server's data on Restart, and discards it on Replace", func(ctx context.Context) {
		Expect(createConfigMap(ctx, "persisted")).To(Succeed())
		Expect(testEnv.Management.StartControllers(ctx)).To(Succeed())
		testEnv.Management.Stop()
		Expect(createConfigMap(ctx, "stopped")).NotTo(Succeed())
		Expect(testEnv.Management.Restart(ctx)).To(Succeed())
		Expect(getConfigMap(ctx, "persisted")).To(Succeed())
		Expect(testEnv.Management.Replace(ctx)).To(Succeed())
		Eventually(ctx, createConfigMap).WithArguments("persisted").Should(Succeed())
	})
})
