package cli

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/pack"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/source"
)

// deleteUnusedSources deletes the sources that were created for set and that no set references.
func (c *createCommand) deleteUnusedSources(ctx context.Context, m managementClient, set addonsv1.Set) error {
	unused, err := m.listUnusedSources(ctx, set)
	if err != nil || len(unused) == 0 {
		return err
	}
	sets, err := management.Reader{Client: m.Client, GlobalSetsEnabled: true}.ListSets(ctx, m.namespace)
	if meta.IsNoMatchError(err) {
		sets, err = management.Reader{Client: m.Client}.ListSets(ctx, m.namespace)
	}
	// If the user cannot list sets, any source may still be referenced, so none is deleted.
	listForbidden := apierrors.IsForbidden(err)
	if err != nil && !listForbidden {
		return err
	}
	for _, item := range unused {
		id := newSourceID(item)
		switch {
		case slices.ContainsFunc(sets, func(set addonsv1.Set) bool { return source.MayRead(set, id) }):
		case listForbidden:
			c.app.log.printf(yellow, "%s was not deleted, because another set may reference it: %s", id, err)
		default:
			if err := m.Delete(ctx, id.NewMetadata(), client.Preconditions{UID: &item.UID}); client.IgnoreNotFound(err) != nil {
				return errors.Wrapf(err, "failed to delete %s", id)
			}
			if !c.output.isStructured() {
				c.app.out.printf(plain, "%s deleted", id)
			}
		}
	}
	return nil
}

// listUnusedSources lists the sources that were created for set and that set no longer references.
func (m managementClient) listUnusedSources(ctx context.Context, set addonsv1.Set) ([]*metav1.PartialObjectMetadata, error) {
	var unused []*metav1.PartialObjectMetadata
	for _, kind := range []string{addonsv1.ConfigMapKind, addonsv1.SecretKind} {
		list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind + "List"}}
		// Forbidden is ignored: a user who cannot list Secrets is assumed to have created none.
		if err := m.List(ctx, list, client.InNamespace(m.namespace), client.MatchingLabels{addonsv1.CreatedForLabel: set.GetName()}); err != nil && !apierrors.IsForbidden(err) {
			return nil, errors.WithStack(err)
		}
		for _, item := range list.Items {
			item.Kind = kind
			if pack.IsCreatedFor(set.GetName(), &item) && !source.MayRead(set, newSourceID(&item)) {
				unused = append(unused, &item)
			}
		}
	}
	return unused, nil
}
