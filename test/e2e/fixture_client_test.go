package e2e_test

import (
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// getLatest reads object from server and returns it as a new value.
func getLatest[T client.Object](server *framework.Server, object T) T {
	GinkgoHelper()
	latest, _ := reflect.New(reflect.TypeOf(object).Elem()).Interface().(T)
	latest.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
	Expect(server.Client.Get(ctx, client.ObjectKeyFromObject(object), latest)).To(Succeed())
	return latest
}

// updateObject reads object, calls mutate on it and updates it. It retries on a conflict.
func updateObject[T client.Object](server *framework.Server, object T, mutate func(T), options ...client.UpdateOption) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		latest := getLatest(server, object)
		mutate(latest)
		return server.Client.Update(ctx, latest, options...)
	})).To(Succeed())
}

// updateStatus is like updateObject, but for the status subresource.
func updateStatus[T client.Object](server *framework.Server, object T, mutate func(T)) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		latest := getLatest(server, object)
		mutate(latest)
		return server.Client.Status().Update(ctx, latest)
	})).To(Succeed())
}

// setAnnotation sets the annotation key on object in memory, or removes it if value is empty.
func setAnnotation(object client.Object, key, value string) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[key] = value
	if value == "" {
		delete(annotations, key)
	}
	object.SetAnnotations(annotations)
}
