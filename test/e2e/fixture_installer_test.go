package e2e_test

import (
	"os"
	"path/filepath"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// installer is a client that creates objects before a set adopts them.
type installer struct {
	// name is unique, and valid as the name of an object.
	name         string
	fieldManager string
	serverSide   bool
}

var (
	kubectlInstaller = installer{name: "kubectl-client-side", fieldManager: "kubectl"}
	helmInstaller    = installer{name: "helm-update", fieldManager: "helm"}
	allInstallers    = []installer{
		kubectlInstaller,
		{name: "kubectl-server-side", fieldManager: "kubectl", serverSide: true},
		helmInstaller,
		{name: "helm-apply", fieldManager: "helm", serverSide: true},
		{name: "flux-kustomize", fieldManager: "kustomize-controller", serverSide: true},
		{name: "flux-helm", fieldManager: "helm-controller"},
		{name: "argocd-update", fieldManager: "argocd-controller"},
		{name: "argocd-apply", fieldManager: "argocd-controller", serverSide: true},
		{name: "kubeadm", fieldManager: "kubeadm"},
		{name: "unknown-update", fieldManager: "acme-setup"},
		{name: "unknown-apply", fieldManager: "acme-setup", serverSide: true},
	}
)

// installManifests creates manifests as tool does. For kubectl, it runs the real binary.
func (c *testCluster) installManifests(tool installer, manifests ...string) {
	GinkgoHelper()
	if tool.fieldManager == "kubectl" {
		path := filepath.Join(GinkgoT().TempDir(), "manifests.yaml")
		Expect(os.WriteFile(path, []byte(joinDocuments(manifests...)), 0o600)).To(Succeed())
		must(c.server.RunKubectl(ctx, "apply", "-n", c.fixture.namespace, "-f", path, "--server-side="+strconv.FormatBool(tool.serverSide)))
		return
	}
	for _, manifest := range manifests {
		if tool.serverSide {
			c.applyAsManager(manifest, tool.fieldManager)
		} else {
			Expect(c.server.Client.Create(ctx, c.parseManifest(manifest), client.FieldOwner(tool.fieldManager))).To(Succeed())
		}
	}
}

// applyAsManager sends manifest in a forced server-side apply by fieldManager.
func (c *testCluster) applyAsManager(manifest, fieldManager string) {
	GinkgoHelper()
	configuration := client.ApplyConfigurationFromUnstructured(c.parseManifest(manifest))
	Expect(c.server.Client.Apply(ctx, configuration, client.FieldOwner(fieldManager), client.ForceOwnership)).To(Succeed())
}

// installCRD creates crd, and waits until the server accepts the custom resource sample.
func (c *testCluster) installCRD(crd, sample string) {
	GinkgoHelper()
	c.applyManifests(crd)
	Eventually(func() error { return c.server.Client.Create(ctx, c.parseManifest(sample), client.DryRunAll) }).Should(Succeed())
}
