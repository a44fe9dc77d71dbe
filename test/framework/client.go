package framework

import (
	"context"
	"path/filepath"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/hack/tools"
)

// NewScheme returns the scheme of Server.Client.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		clusterv1.AddToScheme, upstreamv1.AddToScheme, addonsv1.AddToScheme, expv1.AddToScheme)
	return scheme, errors.WithStack(builder.AddToScheme(scheme))
}

func (s *Server) initClients() (err error) {
	s.Config = s.environment.newRESTConfig(s.address, s.environment.credentials.adminToken)
	if s.KubeconfigFile, err = s.environment.WriteKubeconfig(s.Config); err != nil {
		return err
	}
	if s.proxy, err = s.newProxy(); err != nil {
		return err
	}
	if s.httpClient, err = rest.HTTPClientFor(s.Config); err != nil {
		return errors.WithStack(err)
	}
	scheme, err := NewScheme()
	if err != nil {
		return err
	}
	s.Client, err = client.NewWithWatch(s.Config, client.Options{Scheme: scheme, HTTPClient: s.httpClient})
	return errors.WithStack(err)
}

// Apply creates or updates objects by server-side apply, concurrently. It does not change its arguments.
func (s *Server) Apply(ctx context.Context, objects ...client.Object) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, object := range objects {
		group.Go(func() error { return errors.Wrapf(s.applyObject(ctx, object), "failed to apply %s", object.GetName()) })
	}
	return group.Wait()
}

func (s *Server) applyObject(ctx context.Context, object client.Object) error {
	kind, err := s.Client.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return err
	}
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(kind)
	return s.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(u), client.FieldOwner("test-framework"), client.ForceOwnership)
}

// RunKubectl runs the real kubectl against the server, as an administrator, and returns its standard output.
func (s *Server) RunKubectl(ctx context.Context, args ...string) (string, error) {
	cache := "--cache-dir=" + filepath.Join(s.environment.Dir, "kubectl", s.etcdPrefix)
	return tools.Kubectl.Run(ctx, nil, append([]string{"--kubeconfig=" + s.KubeconfigFile, cache}, args...)...)
}

// AsObjects converts a typed slice to the argument type of Apply.
func AsObjects[T client.Object](typed []T) []client.Object {
	objects := make([]client.Object, len(typed))
	for i, object := range typed {
		objects[i] = object
	}
	return objects
}

// AddNamespace creates a Namespace whose name starts with prefix, and returns the name.
func (s *Server) AddNamespace(ctx context.Context, prefix string) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}
	err := s.Client.Create(ctx, namespace)
	return namespace.Name, errors.WithStack(err)
}
