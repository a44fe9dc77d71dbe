package framework

import (
	"net/http"
	"regexp"
)

var systemNamespacePath = regexp.MustCompile(`^/api/v1/namespaces/kube-system($|/configmaps|/secrets)`)

// NewLinkWithSystemNamespace creates a link on which namespace, which must exist, replaces kube-system and its ConfigMaps
// and Secrets. The manager then sees a separate cluster, with its own UID and records, although it shares the server.
// Hooks and the request log see the original paths.
func (s *Server) NewLinkWithSystemNamespace(namespace string) (*Link, error) {
	return s.environment.NewLink(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path = systemNamespacePath.ReplaceAllString(r.URL.Path, "/api/v1/namespaces/"+namespace+"${1}")
		s.proxy.ServeHTTP(w, r)
	}), 0)
}
