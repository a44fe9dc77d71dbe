package apply

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// deleteReason is the cause of a delete, as it appears in the log.
type deleteReason string

const (
	// reasonPrune is for an object that is no longer desired, which includes an uninstall.
	reasonPrune     deleteReason = "Prune"
	reasonRecreate  deleteReason = "Recreate"
	reasonRootOwner deleteReason = "RootOwner"
	reasonInventory deleteReason = "Inventory"
)

// deleteObject deletes target if it has uid. It is the only function that sends a delete request. confirmed is true
// if the response shows that the object no longer exists.
func (a *Applier) deleteObject(ctx context.Context, target changeset.Target, uid types.UID, propagation metav1.DeletionPropagation, reason deleteReason) (confirmed bool, err error) {
	if a.Guard != nil {
		if err := a.Guard.CheckDelete(ctx); err != nil {
			return false, newApplyError(changeset.Waiting, "%s", err)
		}
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &propagation}
	if a.DryRun {
		// If a delete request has a body, the server reads the options from it and ignores the query.
		options.DryRun = []string{metav1.DryRunAll}
	}
	body, err := json.Marshal(options)
	if err != nil {
		return false, errors.WithStack(err)
	}
	response, err := a.sendMutation(ctx, remote.Request{Method: http.MethodDelete, Path: target.Path(), Body: body})
	a.logDelete(ctx, target, uid, reason, err)
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	var responseType metav1.TypeMeta
	return json.Unmarshal(response.Body, &responseType) == nil && responseType.Kind == "Status", nil
}
