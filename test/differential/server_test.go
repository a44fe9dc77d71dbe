package differential_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/capi-resourceset/resourceset/test/framework"
)

const pollInterval = 100 * time.Millisecond

type object = unstructured.Unstructured

// workloadServer uses a dynamic client, because a REST mapper's cache would be stale whenever a CRD's versions change.
type workloadServer struct {
	*framework.Server
	dynamicClient dynamic.Interface
}

func newWorkloadServer(server *framework.Server) *workloadServer {
	return &workloadServer{Server: server, dynamicClient: must(dynamic.NewForConfig(server.Config))}
}

func (s *workloadServer) getResource(o *object) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return s.dynamicClient.Resource(resource).Namespace(o.GetNamespace())
}

// getObject reads the object in the API version of manifest. It returns nil if the object does not exist.
func (s *workloadServer) getObject(manifest *object) *object {
	GinkgoHelper()
	live, err := s.getResource(manifest).Get(ctx, manifest.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return must(live, err)
}

func (s *workloadServer) createObject(manifest *object, fieldManager string) (*object, error) {
	return s.getResource(manifest).Create(ctx, manifest, metav1.CreateOptions{FieldManager: fieldManager})
}

func (s *workloadServer) applyObject(manifest *object, fieldManager string) error {
	_, err := s.getResource(manifest).Apply(ctx, manifest.GetName(), manifest, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}

func (s *workloadServer) patchObject(o *object, patch tree, fieldManager string, subresources ...string) error {
	options := metav1.PatchOptions{FieldManager: fieldManager}
	_, err := s.getResource(o).Patch(ctx, o.GetName(), types.MergePatchType, must(json.Marshal(patch)), options, subresources...)
	return err
}

func (s *workloadServer) deleteObject(o *object) {
	GinkgoHelper()
	if err := s.getResource(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		Expect(err).NotTo(HaveOccurred())
	}
}

// validateObject returns the error that a fresh install of manifest would get.
func (s *workloadServer) validateObject(manifest *object) error {
	if isCustomResource(manifest) {
		// The server delays a create by 2 seconds while the CRD is new, but not an apply.
		return s.validateApply(manifest)
	}
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	_, err := s.getResource(manifest).Create(ctx, manifest, options)
	return err
}

// validateApply also rejects duplicate merge keys, which a create accepts.
func (s *workloadServer) validateApply(manifest *object) error {
	options := metav1.ApplyOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: freshFieldManager}
	_, err := s.getResource(manifest).Apply(ctx, manifest.GetName(), manifest, options)
	return err
}

// forEachConcurrently calls action for each item, and returns when all calls have returned.
func forEachConcurrently[T any](items []T, action func(T)) {
	var group errgroup.Group
	group.SetLimit(16)
	for _, item := range items {
		group.Go(func() error {
			defer GinkgoRecover()
			action(item)
			return nil
		})
	}
	_ = group.Wait() // Failures are reported through Ginkgo.
	if CurrentSpecReport().Failed() {
		Fail("a concurrent action failed")
	}
}

// waitUntilEmpty polls getProblem until it returns "" or the deadline passes, and returns the last result.
func waitUntilEmpty(deadline time.Time, getProblem func() string) string {
	for {
		expired := time.Now().After(deadline)
		if problem := getProblem(); problem == "" || expired {
			return problem
		}
		time.Sleep(pollInterval)
	}
}
