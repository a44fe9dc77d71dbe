package simulated

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
)

// seededCollections are the paths of the collections that are not empty in a new cluster.
var seededCollections = []string{
	"/api/v1/namespaces", "/api/v1/services", "/api/v1/configmaps",
	"/apis/rbac.authorization.k8s.io/v1/clusterroles", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
	"/apis/rbac.authorization.k8s.io/v1/roles", "/apis/rbac.authorization.k8s.io/v1/rolebindings",
}

// Model contains the data that simulated servers copy from a real server.
type Model struct {
	client      *http.Client
	host        string
	seedObjects map[string]map[string]*object
	// responseCache caches responses of the real server, such as discovery, by path and Accept header.
	responseCache sync.Map
	// kindCache caches the kind of each collection.
	kindCache sync.Map
}

type cachedResponse struct {
	contentType string
	body        []byte
}

// NewModel reads the built-in objects of the new real server at config. That server must keep running, because
// discovery data is fetched on demand.
func NewModel(ctx context.Context, config *rest.Config) (*Model, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	m := &Model{client: client, host: config.Host, seedObjects: map[string]map[string]*object{}}
	for _, collectionPath := range seededCollections {
		if m.seedObjects[collectionPath], err = m.copyCollection(ctx, collectionPath); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *Model) copyCollection(ctx context.Context, collectionPath string) (map[string]*object, error) {
	listResponse, err := m.getCachedResponse(ctx, collectionPath, "application/json")
	if err != nil {
		return nil, err
	}
	var list struct {
		metav1.TypeMeta `json:",inline"`
		Items           []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(listResponse.body, &list); err != nil {
		return nil, errors.WithStack(err)
	}
	objects := map[string]*object{}
	for _, item := range list.Items {
		o, err := decodeObject(item)
		if err != nil {
			return nil, err
		}
		o.fields["apiVersion"], o.fields["kind"] = mustMarshal(list.APIVersion), mustMarshal(strings.TrimSuffix(list.Kind, "List"))
		o.meta.ResourceVersion = "2"
		objects[o.key()] = o
	}
	return objects, nil
}

func (m *Model) getCachedResponse(ctx context.Context, path, accept string) (cachedResponse, error) {
	if cached, ok := m.responseCache.Load(path + accept); ok {
		return cached.(cachedResponse), nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.host+path, nil)
	if err != nil {
		return cachedResponse{}, errors.WithStack(err)
	}
	request.Header.Set("Accept", accept)
	response, err := m.client.Do(request)
	if err != nil {
		return cachedResponse{}, errors.WithStack(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return cachedResponse{}, errors.Errorf("failed to get %s: status %s, read error %v", path, response.Status, err)
	}
	result := cachedResponse{response.Header.Get("Content-Type"), body}
	m.responseCache.Store(path+accept, result)
	return result, nil
}

// NewServer returns a simulated cluster with only the built-in objects. Its kube-system UID, which identifies a cluster, is unique.
func (m *Model) NewServer() *Server {
	s := &Server{model: m, resourceVersion: 2, collections: map[string]*collection{}}
	namespaces := s.getCollection("/api/v1/namespaces")
	systemNamespace := *namespaces.objects["/"+metav1.NamespaceSystem]
	systemNamespace.meta.UID = uuid.NewUUID()
	namespaces.objects[systemNamespace.key()] = &systemNamespace
	return s
}
