package framework

import (
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func (e *Environment) newRESTConfig(address, token string) *rest.Config {
	return &rest.Config{
		Host: "https://" + address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: e.credentials.certPEM},
		QPS: -1, UserAgent: "test-framework", WarningHandler: rest.NoWarnings{},
	}
}

// EncodeKubeconfig returns a kubeconfig with the host, CA data and bearer token of config.
func EncodeKubeconfig(config *rest.Config) ([]byte, error) {
	const name = "test-framework"
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	return data, errors.WithStack(err)
}

// WriteKubeconfig writes a kubeconfig for config to Dir and returns its path.
func (e *Environment) WriteKubeconfig(config *rest.Config) (string, error) {
	data, err := EncodeKubeconfig(config)
	if err != nil {
		return "", err
	}
	return e.WriteFile("*.kubeconfig", data)
}
