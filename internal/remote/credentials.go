package remote

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
)

var errUnauthorized = errors.New("the API server rejected the kubeconfig's credentials (401 Unauthorized)")

// HashConfig returns a digest of a kubeconfig's settings, except for the value of its token. Configs with the same
// digest can share a connection. The digest covers credentials, so it must not be stored or logged.
func HashConfig(config *rest.Config) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %q %t %x %x %x %q %q %q %t", config.Host, resolveProxyURL(config),
		config.ServerName, config.Insecure, config.CAData, config.CertData, config.KeyData,
		config.Username, config.Password, config.Impersonate, config.BearerToken != "")
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// resolveProxyURL returns a kubeconfig's proxy-url, which config has only as a function.
func resolveProxyURL(config *rest.Config) string {
	if config.Proxy == nil {
		return ""
	}
	proxyURL, err := config.Proxy(&http.Request{URL: &url.URL{}})
	if err != nil || proxyURL == nil {
		return ""
	}
	return proxyURL.String()
}

// bearerToken is a token that can be replaced while a connection uses it. The zero value is the empty token, which
// leaves authentication to the transport.
type bearerToken struct{ value atomic.Value }

func (t *bearerToken) load() string {
	token, _ := t.value.Load().(string)
	return token
}

func (t *bearerToken) store(token string) { t.value.Store(token) }
