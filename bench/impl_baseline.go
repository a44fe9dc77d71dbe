package main

import (
	"context"
	"path"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// baselineRetryDelay keeps retries from competing for CPU with the API server.
const baselineRetryDelay = 10 * time.Millisecond

// connectBaseline returns an applyFunc that does the minimum work that any tool must do. Its client is connected and
// its objects are encoded in advance. It sends all applies concurrently, and on an edit it sends only the marker.
// A custom resource waits for its CRD. A rejected apply is retried after its Namespace has been applied.
func (e *benchmarkEnv) connectBaseline(ctx context.Context, t *target) (applyFunc, error) {
	clientset, err := kubernetes.NewForConfig(t.link.Config())
	if err != nil {
		return nil, errors.WithStack(err)
	}
	// pendingBodies maps an API path to the request body that the next apply sends.
	pendingBodies := map[string][]byte{}
	for _, object := range e.objects {
		if pendingBodies[object.path], err = object.content.MarshalJSON(); err != nil {
			return nil, errors.WithStack(err)
		}
	}
	apply := func(ctx context.Context, markerValue string) error {
		pendingBodies[markerPath] = []byte(formatMarkerManifest(markerValue))
		applyConcurrently(ctx, clientset, e.objects, pendingBodies)
		clear(pendingBodies)
		return nil
	}
	return apply, errors.WithStack(clientset.RESTClient().Get().AbsPath("/version").Do(ctx).Error())
}

// applyConcurrently applies each of objects whose path is in bodies. It returns when all are applied or ctx is done.
func applyConcurrently(ctx context.Context, clientset *kubernetes.Clientset, objects []resolvedObject, bodies map[string][]byte) {
	doneByPath := map[string]chan struct{}{}
	for apiPath := range bodies {
		doneByPath[apiPath] = make(chan struct{})
	}
	waitForApply := func(apiPath string) {
		if done, ok := doneByPath[apiPath]; ok {
			<-done
		}
	}
	var inFlight sync.WaitGroup
	for _, object := range objects {
		body, ok := bodies[object.path]
		if !ok {
			continue
		}
		inFlight.Go(func() {
			defer close(doneByPath[object.path])
			crdName := path.Base(path.Dir(object.path)) + "." + object.content.GroupVersionKind().Group
			waitForApply("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + crdName)
			retryUntilSuccess(ctx, func() error {
				err := clientset.RESTClient().Patch(types.ApplyPatchType).AbsPath(object.path).Body(body).
					Param("fieldManager", implBaseline).Param("force", "true").Param("fieldValidation", "Ignore").Do(ctx).Error()
				if err != nil {
					waitForApply("/api/v1/namespaces/" + object.content.GetNamespace())
					time.Sleep(baselineRetryDelay)
				}
				return errors.WithStack(err)
			})
		})
	}
	inFlight.Wait()
}
