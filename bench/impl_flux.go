package main

import (
	"context"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// connectFlux returns an applyFunc that uses Flux's apply engine in its fastest configuration: connected in advance, with
// parsed objects, no rate limit, and higher concurrency and a shorter poll interval than kustomize-controller uses.
func (e *benchmarkEnv) connectFlux(ctx context.Context, t *target) (applyFunc, error) {
	c, err := client.New(t.link.Config(), client.Options{})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	objects := make([]*unstructured.Unstructured, len(e.objects))
	for i, object := range e.objects {
		objects[i] = object.content.DeepCopy()
	}
	if err := normalize.UnstructuredList(objects); err != nil {
		return nil, errors.WithStack(err)
	}
	engine := ssa.NewResourceManager(c, polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{}), ssa.Owner{Field: implFlux, Group: "fluxcd.io"})
	engine.SetConcurrency(100)
	applyOptions := ssa.DefaultApplyOptions()
	applyOptions.WaitInterval = 100 * time.Millisecond
	apply := func(ctx context.Context, markerValue string) error {
		marker := objects[len(objects)-1]
		if err := unstructured.SetNestedField(marker.Object, markerValue, "data", "value"); err != nil {
			return errors.WithStack(err)
		}
		_, err := engine.ApplyAllStaged(ctx, objects, applyOptions)
		return errors.WithStack(err)
	}
	// This request opens the connection.
	return apply, errors.WithStack(c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &corev1.Namespace{}))
}
