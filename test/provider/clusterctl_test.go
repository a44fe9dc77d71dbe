package provider_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capi-resourceset/resourceset/hack/tools"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// certManagerCRD is a stub CRD. It is sufficient because clusterctl only checks that it can create an Issuer and a Certificate.
const certManagerCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.cert-manager.io}
spec:
  group: cert-manager.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func clusterctlConfigPath() string { return filepath.Join(testEnv.Dir, "clusterctl.yaml") }

// writeClusterctlConfig configures local provider repositories. The core provider contains only the Cluster CRD,
// because no pod can run to serve its webhooks.
func writeClusterctlConfig() {
	dir := must(tools.ClusterAPIPath(ctx))
	_, coreVersion, _ := strings.Cut(filepath.Base(dir), "@")
	coreDir := filepath.Join(testEnv.Dir, "repository", "cluster-api", coreVersion)
	crd := must(os.ReadFile(filepath.Join(dir, "core", "config", "crd", "bases", "cluster.x-k8s.io_clusters.yaml")))
	writeFile(filepath.Join(coreDir, "core-components.yaml"), append([]byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: capi-system}\n"), crd...))
	writeFile(filepath.Join(coreDir, "metadata.yaml"), must(os.ReadFile(filepath.Join(dir, "metadata.yaml"))))
	writeFile(clusterctlConfigPath(), fmt.Appendf(nil, `
providers:
- {name: cluster-api, type: CoreProvider, url: "file://%s/core-components.yaml"}
- {name: resourceset, type: AddonProvider, url: "file://%s/addon-resourceset/latest/addon-components.yaml"}
cert-manager: {externallyProvisioned: "true", timeout: 1m, url: "file://%[1]s/unused/v1.0.0/cert-manager.yaml"}
`, coreDir, releaseDir))
}

func newClusterctlEnv() []string {
	return []string{"CLUSTERCTL_DISABLE_VERSIONCHECK=true", "XDG_CONFIG_HOME=" + testEnv.Dir}
}

func tryClusterctl(ctx context.Context, args ...string) (string, error) {
	env := append(newClusterctlEnv(), "EXP_GLOBAL_RESOURCE_SET=true", "RESOURCESET_MEMORY_LIMIT=6Gi")
	return tools.Clusterctl.Run(ctx, env, append(args, "--config", clusterctlConfigPath())...)
}

func runClusterctl(args ...string) string {
	GinkgoHelper()
	return must(tryClusterctl(ctx, args...))
}

func installWithClusterctl(m *framework.Management) {
	for kind, plural := range map[string]string{"Issuer": "issuers", "Certificate": "certificates"} {
		Expect(m.InstallCRDs(ctx, must(framework.DecodeManifests(fmt.Appendf(nil, certManagerCRD, kind, plural)))...)).To(Succeed())
	}
	runClusterctl("init", "--kubeconfig", m.KubeconfigFile, "--core", "cluster-api", "--bootstrap", "-", "--control-plane", "-", "--addon", "resourceset")
	Expect(m.StartControllers(ctx, framework.GarbageCollector)).To(Succeed())
}
