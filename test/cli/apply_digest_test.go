package cli_test

import (
	"encoding/base64"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// standaloneCluster is a view of the workload server in which systemNamespace replaces kube-system.
type standaloneCluster struct{ systemNamespace, kubeconfig string }

func newStandaloneCluster() standaloneCluster {
	GinkgoHelper()
	systemNamespace := must(workload.AddNamespace(ctx, "system"))
	link := must(workload.NewLinkWithSystemNamespace(systemNamespace))
	return standaloneCluster{systemNamespace, must(testEnv.WriteKubeconfig(link.Config()))}
}

func (c standaloneCluster) runCLI(stdin string, args ...string) commandResult {
	GinkgoHelper()
	return runCommand(newCommand(c.kubeconfig, stdin, args...))
}

func (c standaloneCluster) readInventoryDigests(setName string) []string {
	GinkgoHelper()
	var inventory corev1.ConfigMap
	Expect(workload.Client.Get(ctx, client.ObjectKey{Namespace: c.systemNamespace, Name: "resourceset." + setName}, &inventory)).To(Succeed())
	return framework.FindDigests(must(framework.FormatInventory(&inventory)))
}

func (c standaloneCluster) hasDigestKey() bool {
	GinkgoHelper()
	err := workload.Client.Get(ctx, client.ObjectKey{Namespace: c.systemNamespace, Name: framework.DigestKeySecretName}, &corev1.Secret{})
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return !apierrors.IsNotFound(err)
}

var _ = Describe("apply of a Secret", func() {
	buildLogin := func(password string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: %s}, data: {password: %s}}",
			namespace, base64.StdEncoding.EncodeToString([]byte(password)))
	}
	computeUnkeyedHashes := func(manifest string) []string {
		objectHash, sourceHash := framework.ComputeUnkeyedHashes(must(framework.DecodeManifests([]byte(manifest)))[0])
		return []string{objectHash, sourceHash}
	}

	It("stores no digest that can confirm a guess, and still detects a change", func() {
		first, second, login := newStandaloneCluster(), newStandaloneCluster(), buildLogin("hunter2")
		Expect(second.runCLI(login, "apply", "login", "-f", "-")).To(exitWith(0, "/login created"))
		otherDigests := second.readInventoryDigests("login")
		Expect(second.runCLI("", "delete", "login")).To(exitWith(0, "/login deleted"))

		Expect(first.runCLI(login, "apply", "login", "-f", "-")).To(exitWith(0, "/login created", "1 object"))
		digests := first.readInventoryDigests("login")
		Expect(digests).NotTo(ContainElement(BeElementOf(computeUnkeyedHashes(login))))
		Expect(first.runCLI(login, "apply", "login", "-f", "-")).To(exitWith(0, "0 objects changed"))

		Expect(first.runCLI(buildLogin("changed"), "apply", "login", "-f", "-")).To(exitWith(0, "/login configured"))
		unchanged := first.readInventoryDigests("login")
		contentDigests := slices.DeleteFunc(digests, func(digest string) bool { return slices.Contains(unchanged, digest) })
		Expect(contentDigests).NotTo(BeEmpty())
		Expect(otherDigests).NotTo(ContainElement(BeElementOf(contentDigests)))
	})

	It("creates the digest key, which public content does not need and the last delete removes", func() {
		c, public := newStandaloneCluster(), configMapYAML("public", "1")
		Expect(c.runCLI(public, "apply", "public", "-f", "-")).To(exitWith(0))
		Expect(c.readInventoryDigests("public")).To(ContainElements(computeUnkeyedHashes(public)))
		Expect(c.hasDigestKey()).To(BeFalse())
		Expect(c.runCLI("", "delete", "public")).To(exitWith(0))

		for _, setName := range []string{"first", "second"} {
			Expect(c.runCLI(buildLogin("hunter2"), "apply", setName, "-f", "-")).To(exitWith(0))
		}
		Expect(c.runCLI("", "delete", "first")).To(exitWith(0, "/login released"))
		Expect(c.hasDigestKey()).To(BeTrue())
		Expect(c.runCLI("", "delete", "second")).To(exitWith(0))
		Expect(c.hasDigestKey()).To(BeFalse())
	})
})
