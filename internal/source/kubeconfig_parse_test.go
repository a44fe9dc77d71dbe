package source

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

// newKubeconfig returns a kubeconfig whose current context has these fields. Its unused user has an exec plugin.
func newKubeconfig(clusterFields, userFields string) []byte {
	return fmt.Appendf(nil, `
apiVersion: v1
kind: Config
current-context: current
contexts: [{name: current, context: {cluster: cluster, user: user}}]
clusters: [{name: cluster, cluster: {server: "https://cluster.invalid", %s}}]
users:
- {name: user, user: {%s}}
- {name: unused, user: {exec: {command: credential-helper}}}
`, clusterFields, userFields)
}

func TestKubeconfigWithEmbeddedTokenIsAccepted(t *testing.T) {
	NewWithT(t).Expect(ParseKubeconfig(newKubeconfig("", "token: embedded"))).To(And(
		HaveField("Host", "https://cluster.invalid"), HaveField("BearerToken", "embedded"), HaveField("ExecProvider", BeNil())))
}

func TestKubeconfigThatRunsProgramOrReadsFileIsRejected(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "credential")
	g.Expect(os.WriteFile(path, []byte("content"), 0o600)).To(Succeed())
	for feature, kubeconfig := range map[string][]byte{
		"an exec plugin":                      newKubeconfig("", "exec: {apiVersion: client.authentication.k8s.io/v1, command: credential-helper, interactiveMode: Never}"),
		"an auth provider":                    newKubeconfig("", "auth-provider: {name: oidc}"),
		"a file path (tokenFile)":             newKubeconfig("", "token: embedded, tokenFile: "+path),
		"a file path (client-certificate)":    newKubeconfig("", "client-certificate: "+path),
		"a file path (client-key)":            newKubeconfig("", "client-key: "+path),
		"a file path (certificate-authority)": newKubeconfig("certificate-authority: "+path, "token: embedded"),
	} {
		g.Expect(ParseKubeconfig(kubeconfig)).Error().To(MatchError(ContainSubstring("it uses " + feature)))
	}
}

func TestInvalidKubeconfigIsRejectedWithoutQuotingIt(t *testing.T) {
	const credential = "sensitive"
	for expected, kubeconfig := range map[string][]byte{
		"it is not a valid kubeconfig":    []byte("apiVersion: v1\nkind: " + credential),
		"it names no usable context":      []byte("apiVersion: v1\nkind: Config"),
		"no usable server or credentials": newKubeconfig("proxy-url: "+credential, "token: embedded"),
		"its certificates cannot be used": newKubeconfig("certificate-authority-data: aW52YWxpZA==", "token: "+credential),
	} {
		_, err := ParseKubeconfig(kubeconfig)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(expected), Not(ContainSubstring(credential)))))
	}
}
