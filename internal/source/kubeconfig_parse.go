package source

import (
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ParseKubeconfig parses a kubeconfig that a tenant may have written. It rejects one that would run a program
// or read a file in the manager's pod.
func ParseKubeconfig(data []byte) (*rest.Config, error) {
	kubeconfig, err := clientcmd.Load(data)
	if err != nil {
		// The parser's message can quote credentials.
		return nil, errors.New("it is not a valid kubeconfig")
	}
	if err := clientcmdapi.MinifyConfig(kubeconfig); err != nil {
		return nil, errors.Wrap(err, "it names no usable context")
	}
	if feature := findForbiddenFeature(kubeconfig); feature != "" {
		return nil, errors.Errorf("it uses %s; only embedded certificates and tokens are accepted", feature)
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, errors.New("it has no usable server or credentials")
	}
	_, err = rest.TLSConfigFor(config)
	return config, errors.Wrap(err, "its certificates cannot be used")
}

func findForbiddenFeature(kubeconfig *clientcmdapi.Config) string {
	for _, user := range kubeconfig.AuthInfos {
		switch {
		case user.Exec != nil:
			return "an exec plugin"
		case user.AuthProvider != nil:
			return "an auth provider"
		case user.TokenFile != "":
			return "a file path (tokenFile)"
		case user.ClientCertificate != "":
			return "a file path (client-certificate)"
		case user.ClientKey != "":
			return "a file path (client-key)"
		}
	}
	for _, cluster := range kubeconfig.Clusters {
		if cluster.CertificateAuthority != "" {
			return "a file path (certificate-authority)"
		}
	}
	return ""
}
