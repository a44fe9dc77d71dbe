package cli

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
)

// fieldManager is the field manager of all writes to the management cluster.
const fieldManager = "kubectl-resourceset"

func (a *app) loadRESTConfig() (*rest.Config, error) {
	config, err := a.configFlags.ToRESTConfig()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	// Disable client-side rate limiting, and rely on the server's API Priority and Fairness.
	config.QPS = -1
	return config, nil
}

// managementClient is a client for the management cluster. An empty namespace means all namespaces.
type managementClient struct {
	client.Client
	namespace string
}

func (a *app) newManagementClient() (managementClient, error) {
	config, err := a.loadRESTConfig()
	if err != nil {
		return managementClient{}, err
	}
	namespace, _, err := a.configFlags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return managementClient{}, errors.WithStack(err)
	}
	scheme, err := management.NewScheme()
	if err == nil {
		err = upstreamv1.AddToScheme(scheme)
	}
	if err != nil {
		return managementClient{}, errors.WithStack(err)
	}
	c, err := client.New(config, client.Options{Scheme: scheme, FieldOwner: fieldManager})
	return managementClient{c, namespace}, errors.WithStack(err)
}

func addAllNamespacesFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("all-namespaces", "A", false, "List objects across all namespaces")
}

// listVisibleSets lists the sets for namespace. It omits GlobalResourceSets if their CRD is not installed
// or the user is not allowed to list them.
func (m managementClient) listVisibleSets(ctx context.Context, namespace string) ([]addonsv1.Set, error) {
	sets, err := management.Reader{Client: m.Client, GlobalSetsEnabled: true}.ListSets(ctx, namespace)
	if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		sets, err = management.Reader{Client: m.Client}.ListSets(ctx, namespace)
	}
	return sets, wrapNoMatchError(err)
}

// parseSetReference parses an argument of the form NAME, resourceset/NAME or globalresourceset/NAME.
func parseSetReference(argument string) (addonsv1.SetReference, error) {
	reference := addonsv1.SetReference{Kind: addonsv1.ResourceSetKind, Name: argument}
	if kind, name, ok := strings.Cut(argument, "/"); ok {
		kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
		kinds := map[string]string{"resourceset": addonsv1.ResourceSetKind, "globalresourceset": addonsv1.GlobalResourceSetKind}
		reference = addonsv1.SetReference{Kind: kinds[strings.TrimSuffix(kind, "s")], Name: name}
	}
	if reference.Kind == "" {
		return reference, errors.Errorf("%q does not refer to a set: use NAME or globalresourceset/NAME", argument)
	}
	if len(validation.IsDNS1123Subdomain(reference.Name))+len(validation.IsValidLabelValue(reference.Name)) > 0 {
		return reference, errors.Errorf("%q is not a valid name: use at most 63 lower-case letters, digits, '-' and '.'", reference.Name)
	}
	return reference, nil
}

// getSet returns the set that argument refers to, or an error if it does not exist.
func (m managementClient) getSet(ctx context.Context, argument string) (addonsv1.Set, error) {
	reference, err := parseSetReference(argument)
	if err != nil {
		return nil, err
	}
	key := management.BindingKey{Set: reference, Cluster: client.ObjectKey{Namespace: m.namespace}}.SetKey()
	set, err := management.Reader{Client: m.Client, GlobalSetsEnabled: true}.GetSet(ctx, key)
	if err == nil && set == nil {
		return nil, errors.Errorf("%s not found", key)
	}
	return set, wrapNoMatchError(err)
}

// wrapNoMatchError adds the likely cause to err if it reports a kind that the cluster does not serve.
func wrapNoMatchError(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.Wrap(err, "this is not a management cluster with the ResourceSet CRDs")
	}
	return err
}

// connectAndGetSet creates a management client and returns it with the set that argument refers to.
func (a *app) connectAndGetSet(ctx context.Context, argument string) (managementClient, addonsv1.Set, error) {
	m, err := a.newManagementClient()
	if err != nil {
		return m, nil, err
	}
	set, err := m.getSet(ctx, argument)
	return m, set, err
}

// patchAnnotation patches only the annotation key of object. An empty value removes the annotation.
func (m managementClient) patchAnnotation(ctx context.Context, object client.Object, key, value string) error {
	before := object.DeepCopyObject().(client.Object) // A copy has the same type.
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	if value == "" {
		delete(annotations, key)
	} else {
		annotations[key] = value
	}
	object.SetAnnotations(annotations)
	return errors.WithStack(m.Patch(ctx, object, client.MergeFrom(before)))
}
