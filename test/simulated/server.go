package simulated

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Server is one simulated cluster.
type Server struct {
	model *Model

	mu              sync.Mutex
	resourceVersion int
	collections     map[string]*collection
}

type collection struct {
	objects  map[string]*object
	watchers map[*watcher]bool
}

// getCollection returns the collection at collectionPath, and seeds it on first use. The caller must hold s.mu once
// the server is in use.
func (s *Server) getCollection(collectionPath string) *collection {
	if s.collections[collectionPath] == nil {
		s.collections[collectionPath] = &collection{objects: map[string]*object{}, watchers: map[*watcher]bool{}}
		maps.Copy(s.collections[collectionPath].objects, s.model.seedObjects[collectionPath])
	}
	return s.collections[collectionPath]
}

// resourceRequest is a parsed request for an API resource, as opposed to a discovery request.
type resourceRequest struct {
	httpRequest *http.Request
	info        *request.RequestInfo
	// collectionPath is the URL path of the resource without a namespace, such as /api/v1/configmaps.
	collectionPath string
	body           []byte
}

func (req resourceRequest) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: req.info.APIGroup, Resource: req.info.Resource}
}

var requestParser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if err := s.handleRequest(w, r); err != nil {
		statusErr := apierrors.NewInternalError(err)
		errors.As(err, &statusErr)
		statusErr.ErrStatus.TypeMeta = statusType
		w.WriteHeader(int(statusErr.ErrStatus.Code))
		_, _ = w.Write(mustMarshal(statusErr.ErrStatus))
	}
}

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

func (s *Server) handleRequest(w http.ResponseWriter, r *http.Request) error {
	info, err := requestParser.NewRequestInfo(r)
	if err != nil {
		return errors.WithStack(err)
	}
	if !info.IsResourceRequest {
		response, err := s.model.getCachedResponse(r.Context(), r.URL.Path, r.Header.Get("Accept"))
		w.Header().Set("Content-Type", response.contentType)
		_, _ = w.Write(response.body)
		return err
	}
	if info.Resource == "namespaces" {
		info.Namespace = ""
	}
	req := resourceRequest{httpRequest: r, info: info, collectionPath: path.Join("/", info.APIPrefix, info.APIGroup, info.APIVersion, info.Resource)}
	if req.body, err = io.ReadAll(r.Body); err != nil {
		return errors.WithStack(err)
	}
	if info.Verb == "list" || info.Verb == "watch" {
		return s.handleListOrWatch(w, req)
	}
	code, body, err := s.handleObjectRequest(req)
	if err == nil {
		w.WriteHeader(code)
		_, _ = w.Write(body)
	}
	return err
}

func (s *Server) handleObjectRequest(req resourceRequest) (int, json.RawMessage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	existing := s.getCollection(req.collectionPath).objects[req.info.Namespace+"/"+req.info.Name]
	isApply := req.httpRequest.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType)
	switch {
	case req.info.Verb == "create" || isApply:
		return s.createOrUpdate(req, req.body)
	case existing == nil:
		return 0, nil, apierrors.NewNotFound(req.groupResource(), req.info.Name)
	case req.info.Verb == "get":
		return http.StatusOK, existing.toJSON(isMetadataOnly(req.httpRequest)), nil
	case req.info.Verb == "delete":
		deleted := *existing
		s.commitEvent(req, &deleted, apiwatch.Deleted)
		return http.StatusOK, mustMarshal(metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess}), nil
	case req.httpRequest.Header.Get("Content-Type") == string(types.MergePatchType):
		merged, err := jsonpatch.MergePatch(existing.toJSON(false), req.body)
		if err != nil {
			return 0, nil, errors.WithStack(err)
		}
		return s.createOrUpdate(req, merged)
	}
	return 0, nil, apierrors.NewMethodNotSupported(req.groupResource(), req.info.Verb)
}

func (s *Server) createOrUpdate(req resourceRequest, body []byte) (int, json.RawMessage, error) {
	updated, err := decodeObject(body)
	if err != nil {
		return 0, nil, err
	}
	updated.meta.Namespace = req.info.Namespace
	existing := s.getCollection(req.collectionPath).objects[updated.key()]
	code, event := http.StatusOK, apiwatch.Modified
	switch {
	case req.info.Namespace != "" && s.getCollection("/api/v1/namespaces").objects["/"+req.info.Namespace] == nil:
		return 0, nil, apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, req.info.Namespace)
	case existing == nil:
		code, event = http.StatusCreated, apiwatch.Added
		updated.meta.UID, updated.meta.CreationTimestamp = uuid.NewUUID(), metav1.Now()
	case req.info.Verb == "create":
		return 0, nil, apierrors.NewAlreadyExists(req.groupResource(), updated.meta.Name)
	case updated.meta.ResourceVersion != "" && updated.meta.ResourceVersion != existing.meta.ResourceVersion:
		return 0, nil, apierrors.NewConflict(req.groupResource(), updated.meta.Name, errors.New("the object has been modified"))
	default:
		updated.meta.UID, updated.meta.CreationTimestamp = existing.meta.UID, existing.meta.CreationTimestamp
	}
	operation := metav1.ManagedFieldsOperationUpdate
	if req.httpRequest.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType) {
		operation = metav1.ManagedFieldsOperationApply
	}
	userAgent, _, _ := strings.Cut(req.httpRequest.UserAgent(), "/")
	if updated.meta.ManagedFields, err = newManagedFields(cmp.Or(req.httpRequest.URL.Query().Get("fieldManager"), userAgent), operation, req.body); err != nil {
		return 0, nil, err
	}
	s.commitEvent(req, updated, event)
	return code, updated.toJSON(isMetadataOnly(req.httpRequest)), nil
}

// commitEvent assigns the next resourceVersion to o, stores or deletes it according to event, and notifies watchers.
func (s *Server) commitEvent(req resourceRequest, o *object, event apiwatch.EventType) {
	s.resourceVersion++
	o.meta.ResourceVersion = strconv.Itoa(s.resourceVersion)
	objectCollection := s.getCollection(req.collectionPath)
	objectCollection.objects[o.key()] = o
	if event == apiwatch.Deleted {
		delete(objectCollection.objects, o.key())
	}
	for w := range objectCollection.watchers {
		w.enqueueEvent(event, o)
	}
}
