package framework

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RestoreObjects writes objects directly to etcd, which preserves what the API cannot set: UID, generation and
// creationTimestamp. It overwrites existing objects. A CRD must precede its custom resources.
// Kinds whose etcd key is not their plural, such as Service and Node, are not supported.
func (s *Server) RestoreObjects(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, object := range objects {
		if err := s.restoreObject(ctx, object); err != nil {
			return errors.Wrapf(err, "failed to restore %s %s", object.GetKind(), client.ObjectKeyFromObject(object))
		}
	}
	return nil
}

func (s *Server) restoreObject(ctx context.Context, object *unstructured.Unstructured) error {
	key, err := s.resolveEtcdKey(ctx, object)
	if err != nil {
		return err
	}
	stored := object.DeepCopy()
	stored.SetResourceVersion("")
	value, err := stored.MarshalJSON()
	if err != nil {
		return errors.WithStack(err)
	}
	if err := s.environment.putEtcdValue(ctx, key, value); err != nil {
		return err
	}
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(object), stored); err != nil {
		return errors.Wrapf(err, "failed to read etcd key %s", key)
	}
	if stored.GetUID() != object.GetUID() {
		return errors.Errorf("the API server returns UID %s, expected %s", stored.GetUID(), object.GetUID())
	}
	return nil
}

// resolveEtcdKey waits until the kind of object is in discovery, and returns the object's key.
func (s *Server) resolveEtcdKey(ctx context.Context, object *unstructured.Unstructured) (string, error) {
	kind := object.GroupVersionKind()
	var mapping *meta.RESTMapping
	if err := s.apiServer.WaitFor(ctx, func(context.Context) (err error) {
		mapping, err = s.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		return err
	}); err != nil {
		return "", err
	}
	group := kind.Group
	if clientgoscheme.Scheme.IsGroupRegistered(group) {
		group = "" // The keys of built-in kinds omit the group.
	}
	return path.Join(s.etcdPrefix, group, mapping.Resource.Resource, object.GetNamespace(), object.GetName()), nil
}

func (f *Environment) putEtcdValue(ctx context.Context, key string, value []byte) error {
	body, err := json.Marshal(map[string][]byte{"key": []byte(key), "value": value})
	if err != nil {
		return errors.WithStack(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.etcdURL+"/v3/kv/put", bytes.NewReader(body))
	if err != nil {
		return errors.WithStack(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.WithStack(err)
	}
	defer response.Body.Close()
	message, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.Errorf("failed to write etcd key %s: %s: %s", key, response.Status, message)
	}
	return errors.WithStack(err)
}
