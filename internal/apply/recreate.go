package apply

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// handleImmutableError is handleApplyError for a change of an immutable field. It deletes the object if it may, so
// that the next attempt creates it.
func (op *writeOperation) handleImmutableError(ctx context.Context, immutableErr error) error {
	if err := op.readObject(ctx); err != nil || op.current == nil {
		return err
	}
	applyErr := op.explainImmutableError(immutableErr)
	obstacle := op.findRecreateObstacle()
	switch {
	case op.recreating:
	case !op.applier.Recreate && obstacle == "":
		applyErr.Message += "; to replace the object, set onImmutableChange: Recreate"
	case !op.applier.Recreate:
		applyErr.Message += "; restore the value or rename the object: onImmutableChange: Recreate would not replace it, because " + obstacle
	case obstacle != "":
		applyErr.Class, applyErr.Message = changeset.Invalid, formatNotRecreated(applyErr, obstacle)
	default:
		return op.deleteForRecreate(ctx, applyErr)
	}
	return applyErr
}

// findRecreateObstacle returns why op.current must not be deleted, or an empty string.
func (op *writeOperation) findRecreateObstacle() string {
	state := op.write.Live
	isCreated := isCreatedBy(op.write.UID, op.write.Created, *state, op.applier.FieldManager)
	switch {
	case manifest.IsStateful(op.write.Key.GroupKind()):
		return "deleting a " + op.write.Key.Kind + " can destroy data"
	case op.write.PruneProtected || state.PruneDisabled:
		return "the annotation " + addonsv1.PruneAnnotation + " forbids deleting it"
	case !isCreated && !op.applier.OwnsPreexisting:
		return "the set did not create it and does not have adoption: Own"
	case !isCreated && state.HasOtherSetManager(op.applier.FieldManager):
		return "the set did not create it and another set manages it"
	}
	return ""
}

// deleteForRecreate deletes op.current after a dry run has shown that the server accepts the new object.
func (op *writeOperation) deleteForRecreate(ctx context.Context, immutableErr *changeset.ApplyError) error {
	// The old object's own addresses are free once it is deleted.
	_, claims, err := op.findContestedClaims(op.current.body)
	if err != nil {
		return err
	}
	if err := op.validateAsNew(ctx, removeClaims(op.write.Object, claims)); err != nil {
		createErr := classifyWriteError(op.write, err)
		return newApplyError(createErr.Class, "%s", formatNotRecreated(immutableErr, "the new object was rejected: "+createErr.Message))
	}
	op.recreating = true
	if _, err := op.applier.deleteObject(ctx, op.write.Target, op.write.Live.UID, metav1.DeletePropagationBackground, reasonRecreate); err != nil {
		return err
	}
	op.current = nil
	op.write.Live, err = op.applier.getState(ctx, op.write.Target)
	return err
}

func formatNotRecreated(immutableErr *changeset.ApplyError, reason string) string {
	return strings.TrimSuffix(immutableErr.Message, ".") + "; the object was not recreated, because " + reason
}
