package apply

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-resourceset/resourceset/internal/changeset"
)

// No function in this file logs a body, a value or the text of an error, because any of them can contain a secret.

// debugLogLevel is the verbosity of writes, releases and repeated rejections.
const debugLogLevel = 2

// logWrite logs a write that the server has accepted, unless it is a dry run.
func (a *Applier) logWrite(ctx context.Context, message string, target changeset.Target, action changeset.Action) {
	if !a.DryRun {
		logr.FromContextOrDiscard(ctx).V(debugLogLevel).Info(message, "object", target.Key.String(), "action", string(action))
	}
}

// logDelete logs a delete for which sendMutation returned err, unless it is a dry run.
func (a *Applier) logDelete(ctx context.Context, target changeset.Target, uid types.UID, reason deleteReason, err error) {
	var guardErr *changeset.ApplyError
	// The error that closed the connection can wrap the status of another request.
	connectionLost := err != nil && errors.Is(err, a.Conn.Err())
	if a.DryRun || errors.As(err, &guardErr) || (apierrors.IsNotFound(err) && !connectionLost) {
		// The request was not sent, or had nothing to delete.
		return
	}
	log := logr.FromContextOrDiscard(ctx).WithValues("object", target.Key.String(), "uid", string(uid), "reason", string(reason))
	var statusErr *apierrors.StatusError
	switch {
	case err == nil:
		log.Info("Deleted object")
	case errors.As(err, &statusErr) && !connectionLost:
		code := statusErr.ErrStatus.Code
		if repeated := a.Conn.RecordRejection(uid, code); repeated {
			log = log.V(debugLogLevel)
		}
		log.Info("Failed to delete object", "statusCode", code)
	default:
		log.Info("Delete request got no response, the object may have been deleted")
	}
}
