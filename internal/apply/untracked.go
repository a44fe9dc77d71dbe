package apply

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// ApplyUntracked applies an object that no inventory lists, such as the inventory ConfigMap itself.
func (a *Applier) ApplyUntracked(ctx context.Context, target changeset.Target, body []byte) error {
	response, err := a.sendMutation(ctx, newApplyRequest(target, a.FieldManager, body))
	if err == nil {
		a.logWrite(ctx, "Applied object", target, selectApplyAction(response))
	}
	return err
}

// CreateUntracked is ApplyUntracked for an object that must not exist yet.
func (a *Applier) CreateUntracked(ctx context.Context, target changeset.Target, body []byte) error {
	_, err := a.sendMutation(ctx, remote.Request{
		Method: http.MethodPost, Path: target.Resource.Path(target.Key.Namespace, ""), Body: body, Accept: remote.AcceptMetadataOnly,
	})
	if err == nil {
		a.logWrite(ctx, "Applied object", target, changeset.Created)
	}
	return err
}

// DeleteUntracked deletes an object that ApplyUntracked wrote, if it exists.
func (a *Applier) DeleteUntracked(ctx context.Context, target changeset.Target) error {
	meta, err := a.getMetadata(ctx, target)
	if err == nil && meta != nil {
		_, err = a.deleteObject(ctx, target, meta.UID, metav1.DeletePropagationBackground, reasonInventory)
	}
	return err
}
