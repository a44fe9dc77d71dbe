package simulated

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

type event struct {
	eventType apiwatch.EventType
	object    *object
}

// watcher buffers the events for one list or watch request. Server.mu guards queue.
type watcher struct {
	filter      objectFilter
	queue       []event
	eventQueued chan struct{}
}

func (w *watcher) enqueueEvent(eventType apiwatch.EventType, o *object) {
	if eventType == apiwatch.Bookmark || w.filter(o) {
		w.queue = append(w.queue, event{eventType, o})
		select {
		case w.eventQueued <- struct{}{}:
		default:
		}
	}
}

func (s *Server) handleListOrWatch(out http.ResponseWriter, req resourceRequest) error {
	filter, err := parseObjectFilter(req.httpRequest, req.info.Namespace)
	if err != nil {
		return err
	}
	kind, err := s.resolveKind(req)
	if err != nil {
		return err
	}
	w := &watcher{filter: filter, eventQueued: make(chan struct{}, 1)}
	query := req.httpRequest.URL.Query()
	sendInitialEvents := query.Get("sendInitialEvents") == "true"
	s.mu.Lock()
	objectCollection, resourceVersion := s.getCollection(req.collectionPath), strconv.Itoa(s.resourceVersion)
	if req.info.Verb == "list" || sendInitialEvents || query.Get("resourceVersion") == "" {
		for _, o := range objectCollection.objects {
			w.enqueueEvent(apiwatch.Added, o)
		}
	}
	if sendInitialEvents {
		w.enqueueEvent(apiwatch.Bookmark, &object{
			meta:   metav1.ObjectMeta{ResourceVersion: resourceVersion, Annotations: map[string]string{metav1.InitialEventsAnnotationKey: "true"}},
			fields: map[string]json.RawMessage{"apiVersion": mustMarshal(kind.APIVersion), "kind": mustMarshal(kind.Kind)},
		})
	}
	if req.info.Verb == "watch" {
		objectCollection.watchers[w] = true
	}
	s.mu.Unlock()
	if req.info.Verb == "watch" {
		s.streamEvents(out, req, objectCollection, w)
		return nil
	}
	return writeList(out, req, kind, resourceVersion, w.queue)
}

func (s *Server) resolveKind(req resourceRequest) (metav1.TypeMeta, error) {
	groupVersion := schema.GroupVersion{Group: req.info.APIGroup, Version: req.info.APIVersion}.String()
	response, err := s.model.getCachedResponse(req.httpRequest.Context(), "/"+req.info.APIPrefix+"/"+groupVersion, "application/json")
	if err != nil {
		return metav1.TypeMeta{}, err
	}
	if kind, ok := s.model.kindCache.Load(req.collectionPath); ok {
		return kind.(metav1.TypeMeta), nil
	}
	var resourceList metav1.APIResourceList
	if err := json.Unmarshal(response.body, &resourceList); err != nil {
		return metav1.TypeMeta{}, errors.WithStack(err)
	}
	for _, resource := range resourceList.APIResources {
		if resource.Name == req.info.Resource {
			kind := metav1.TypeMeta{APIVersion: groupVersion, Kind: resource.Kind}
			s.model.kindCache.Store(req.collectionPath, kind)
			return kind, nil
		}
	}
	return metav1.TypeMeta{}, errors.Errorf("resource %s is not served", req.collectionPath)
}

func writeList(out http.ResponseWriter, req resourceRequest, kind metav1.TypeMeta, resourceVersion string, events []event) error {
	if isMetadataOnly(req.httpRequest) {
		kind = partialMetadataType
	}
	kind.Kind += "List"
	items := make([]json.RawMessage, len(events))
	for i, e := range events {
		items[i] = e.object.toJSON(isMetadataOnly(req.httpRequest))
	}
	return errors.WithStack(json.NewEncoder(out).Encode(struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ListMeta   `json:"metadata"`
		Items           []json.RawMessage `json:"items"`
	}{kind, metav1.ListMeta{ResourceVersion: resourceVersion}, items}))
}

func (s *Server) streamEvents(out http.ResponseWriter, req resourceRequest, objectCollection *collection, w *watcher) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(objectCollection.watchers, w)
	}()
	for {
		s.mu.Lock()
		events := w.queue
		w.queue = nil
		s.mu.Unlock()
		for _, e := range events {
			_, _ = out.Write([]byte(`{"type":"` + string(e.eventType) + `","object":` + string(e.object.toJSON(isMetadataOnly(req.httpRequest))) + "}\n"))
		}
		_ = http.NewResponseController(out).Flush()
		select {
		case <-w.eventQueued:
		case <-req.httpRequest.Context().Done():
			return
		}
	}
}
