package e2e_test

import (
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

const examplesDir = "../../examples"

// expectedExampleOutput maps the name of a file in examples/ to queries and their expected output. A query is the
// arguments of kubectl get in the workload cluster, followed by a JSONPath.
var expectedExampleOutput = map[string]map[string]string{
	"variables": {
		"-n default configmap/cluster-facts {.data.name},{.data.podCIDR},{.data.greet\\.sh}": `one,10.7.0.0/16,echo "Welcome to one. Your files are in ${HOME}."`,
		"-n default resourcequota/pods {.spec.hard.pods}":                                    "50",
	},
	"credentials": {"-n kube-system secret/cloud-config {.data.cloud\\.conf}": "Y2x1c3RlciA9IG9uZQp0b2tlbiA9IHJlcGxhY2UtbWUK"},
	"when":        {"-n default configmap/agent {.data.discovery}": "EndpointSlices"},
	"patches":     {"-n kube-system daemonset/router {..image},{..env[?(@.name=='POD_CIDR')].value}": "mirror.example.com/router:1.0,10.7.0.0/16"},
	"copy": {
		"-n default secret/registry {.type}":                 "kubernetes.io/dockerconfigjson",
		"-n kube-system secret/registry {.type}":             "kubernetes.io/dockerconfigjson",
		"-n kube-system configmap/proxy {.data.HTTPS_PROXY}": "http://proxy.example.com:3128",
	},
	"global": {"storageclass/standard {.provisioner}": "disk.csi.example.com"},
}

var _ = Describe("The examples directory", Ordered, ContinueOnFailure, func() {
	// The examples use fixed names, which would collide with other specs on a shared server.
	var server *framework.Server
	BeforeAll(func() {
		server = must(testEnv.NewServer(ctx, framework.ServerOptions{}))
		DeferCleanup(server.Stop)
	})
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	runQuery := func(query string) string {
		args := strings.Fields(query)
		args[len(args)-1] = "-o=jsonpath=" + args[len(args)-1]
		return must(server.RunKubectl(ctx, append([]string{"get"}, args...)...))
	}
	// applyFile runs kubectl apply as a user would whose context defaults to the fixture's namespace.
	applyFile := func(file string) {
		objects := must(framework.DecodeFiles(file))
		args := []string{"-f", file, "--namespace=" + f.namespace}
		for _, object := range objects {
			if object.GetNamespace() != "" {
				args = args[:2]
			}
		}
		must(management.RunKubectl(ctx, append([]string{"apply"}, args...)...))
		DeferCleanup(func() { must(management.RunKubectl(ctx, append([]string{"delete", "--wait=false"}, args...)...)) })
	}
	// pollAppliedConditions returns a function that gets the ResourcesApplied condition of each set in file.
	pollAppliedConditions := func(file string) func() []string {
		return func() (conditions []string) {
			for _, object := range must(framework.DecodeFiles(file)) {
				switch object.GetKind() {
				case addonsv1.ResourceSetKind:
					conditions = append(conditions,
						(&testSet{object: &addonsv1.ResourceSet{ObjectMeta: f.newObjectMeta(object.GetName())}}).getAppliedCondition())
				case addonsv1.GlobalResourceSetKind:
					conditions = append(conditions, pollGlobalApplied(&expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: object.GetName()}})())
				}
			}
			return conditions
		}
	}

	files, _ := filepath.Glob(filepath.Join(examplesDir, "*.yaml"))
	It("has a file for each entry of expectedExampleOutput", func() {
		for name := range expectedExampleOutput {
			Expect(files).To(ContainElement(filepath.Join(examplesDir, name+".yaml")))
		}
	})

	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		It("has "+name+".yaml, which applies to a Cluster labeled example="+name, func() {
			f.createCluster("one", server, func(c *testCluster) {
				c.object.Labels = map[string]string{"example": name}
				c.object.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{"10.7.0.0/16"}
			})
			applyFile(file)
			Eventually(pollAppliedConditions(file)).Should(HaveEach(haveCondition("True Applied", "1/1")))
			for query, expected := range expectedExampleOutput[name] {
				Expect(runQuery(query)).To(Equal(expected), query)
			}
		})
	}

	It("has a cluster template in which clusterctl preserves $${NAME} for the set to substitute", func() {
		homeDir := GinkgoT().TempDir()
		generated := must(tools.Clusterctl.Run(ctx,
			[]string{"CLUSTER_NAME=one", "POD_CIDR=10.8.0.0/16", "HOME=" + homeDir, "XDG_CONFIG_HOME=" + homeDir, "CLUSTERCTL_DISABLE_VERSIONCHECK=true"},
			"generate", "yaml", "--from", filepath.Join(examplesDir, "templates", "cluster-template.yaml")))
		file := must(testEnv.WriteFile("template-*.yaml", []byte(generated)))
		applyFile(file)
		c := &testCluster{link: must(server.NewLink(0)), object: &clusterv1.Cluster{ObjectMeta: f.newObjectMeta("one")}, server: server, fixture: f}
		f.clusters = append(f.clusters, c)
		Expect(management.SetKubeconfig(ctx, c.object, c.link)).To(Succeed())
		Eventually(pollAppliedConditions(file)).Should(HaveEach(haveCondition("True Applied", "1/1")))
		getNetwork := func() string { return runQuery("-n kube-system configmap/network {.data.cluster},{.data.podCIDRs}") }
		Expect(getNetwork()).To(Equal("one,10.8.0.0/16"))
		c.setPodCIDRs("10.8.0.0/16", "fd00::/56")
		Eventually(getNetwork).Should(Equal("one,10.8.0.0/16,fd00::/56"))
	})
})
