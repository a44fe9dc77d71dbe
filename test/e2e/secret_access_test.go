package e2e_test

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

var _ = Describe("Secret handling", func() {
	var f *fixture
	BeforeEach(func() { f = newFixture() })

	It("rejects a Secret as a source, a copy or a variable unless it has opted in", func() {
		c := f.createCluster("a", apiOnlyServer2)
		private := &corev1.Secret{ObjectMeta: f.newObjectMeta("private"), Data: map[string][]byte{"key": []byte(buildConfigMap("source", "1"))}}
		Expect(management.Apply(ctx, private)).To(Succeed())
		sets := []*testSet{
			f.createSet("source", setSpec{}, addonsv1.Source{Kind: addonsv1.SecretKind, Name: "private"}),
			f.createSet("copy", setSpec{}, addonsv1.Source{Kind: addonsv1.SecretKind, Name: "private", CopyTo: &addonsv1.CopyTarget{}}),
			f.createSet("variable", setSpec{Content: addonsv1.Content{Variables: []addonsv1.Variable{newSecretVariable("KEY", "private", "key")}}},
				f.applySource("variable", buildConfigMap("variable", "${KEY}"))),
		}
		expectRejected := func() {
			for _, set := range sets {
				Eventually(set.pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "Secret/private", addonsv1.OptInLabel))
			}
		}
		kubeconfigCopy := f.createSet("kubeconfig-copy", setSpec{},
			addonsv1.Source{Kind: addonsv1.SecretKind, Name: "a-kubeconfig", CopyTo: &addonsv1.CopyTarget{}})
		Eventually(kubeconfigCopy.pollBindingApplied(c)).Should(haveCondition("False SourceFailed", "Secret/a-kubeconfig", addonsv1.OptInLabel))
		expectRejected()
		Expect(c.getObjectWrites()).To(BeEmpty())
		Expect(getLatest(management.Server, private).Labels).To(BeEmpty())

		updateObject(management.Server, private, func(s *corev1.Secret) { s.Labels = map[string]string{addonsv1.OptInLabel: "true"} })
		for _, set := range sets {
			Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
		}
		c.link.ResetRequests()
		updateObject(management.Server, private, func(s *corev1.Secret) { s.Labels, s.Data["key"] = nil, []byte(buildConfigMap("source", "2")) })
		expectRejected()
		Expect(c.getObjectWrites()).To(BeEmpty())
	})

	It("rejects a kubeconfig that would run a program or read a file, and recovers with a self-contained one", func() {
		c := f.createCluster("a", apiOnlyServer2)
		Expect(management.Client.Delete(ctx, framework.NewKubeconfigSecret(c.object, nil))).To(Succeed())
		set := f.createSet("cni", setSpec{}, f.applySource("cni", buildConfigMap("one", "1")))
		validKubeconfig, dir := must(framework.EncodeKubeconfig(c.link.Config())), GinkgoT().TempDir()
		execOutputFile, tokenFile := filepath.Join(dir, "ran"), must(testEnv.WriteFile("token", []byte(c.link.Config().BearerToken)))
		type user = clientcmdapi.AuthInfo
		type server = clientcmdapi.Cluster
		for _, tc := range []struct {
			reason string
			mutate func(*user, *server)
		}{
			{"an exec plugin", func(u *user, _ *server) {
				*u = user{Exec: &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: "Never", Command: "touch",
					Args: []string{execOutputFile}}}
			}},
			{"an auth provider", func(u *user, _ *server) { u.AuthProvider = &clientcmdapi.AuthProviderConfig{Name: "oidc"} }},
			{"(tokenFile)", func(u *user, _ *server) { *u = user{TokenFile: tokenFile} }},
			{"(client-certificate)", func(u *user, _ *server) { u.ClientCertificate = filepath.Join(testEnv.Dir, "tls.crt") }},
			{"(client-key)", func(u *user, _ *server) { u.ClientKey = filepath.Join(testEnv.Dir, "tls.key") }},
			{"(certificate-authority)", func(_ *user, s *server) { s.CertificateAuthority = filepath.Join(testEnv.Dir, "tls.crt") }},
		} {
			kubeconfig := must(clientcmd.Load(validKubeconfig))
			current := kubeconfig.Contexts[kubeconfig.CurrentContext]
			tc.mutate(kubeconfig.AuthInfos[current.AuthInfo], kubeconfig.Clusters[current.Cluster])
			Expect(management.Apply(ctx, framework.NewKubeconfigSecret(c.object, must(clientcmd.Write(*kubeconfig))))).To(Succeed())
			Eventually(set.getAppliedCondition).Should(haveCondition("False KubeconfigRefused", "cluster a", "Secret/a-kubeconfig", tc.reason))
		}
		Expect(management.Apply(ctx, framework.NewKubeconfigSecret(c.object, []byte("users: "+secretMarker)))).To(Succeed())
		Eventually(set.getAppliedCondition).Should(And(haveCondition("False KubeconfigRefused", "not a valid kubeconfig"), Not(ContainSubstring(secretMarker))))
		Expect(execOutputFile).NotTo(BeAnExistingFile())
		Expect(c.link.Requests()).To(BeEmpty())

		Expect(management.SetKubeconfig(ctx, c.object, c.link)).To(Succeed())
		Eventually(set.getAppliedCondition).Should(haveCondition("True Applied"))
	})
})
