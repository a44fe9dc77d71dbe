package apply

import (
	"context"
	"slices"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// CRDResource is the resource that serves CustomResourceDefinitions.
var CRDResource = live.Resource{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions"}

// handleUnknownFields is handleApplyError for an apiErr that names unknown fields.
func (op *writeOperation) handleUnknownFields(ctx context.Context, apiErr error) error {
	if op.crdUpdated {
		// The server briefly validates against the previous schema. A field dropped now would never be applied.
		return newApplyError(changeset.Waiting, "the object is waiting for the API server to load its updated CRD")
	}
	if !op.applier.DropUnknown && strictErrorPattern.MatchString(apiErr.Error()) {
		// Unlike an apply, a create or an update names every unknown field.
		return apiErr
	}
	if !op.applier.DropUnknown {
		return op.collectSchemaErrors(ctx, apiErr)
	}
	if dropped := op.dropFields(parseUnknownFields(apiErr)); !dropped {
		return apiErr
	}
	return nil
}

// dropFields removes paths from the object, and reports whether it had any of them.
func (op *writeOperation) dropFields(paths []string) (dropped bool) {
	for _, path := range paths {
		if reduced, found := op.write.Object.WithoutField(path); found {
			op.droppedFields = append(op.droppedFields, op.write.Object.Redact(path))
			op.write.Object, dropped = reduced, true
		}
	}
	return dropped
}

// collectSchemaErrors uses dry runs to return an error that lists every schema violation. The server names one random
// unknown field of each map, so apiErr alone is neither complete nor stable.
func (op *writeOperation) collectSchemaErrors(ctx context.Context, apiErr error) error {
	// The original object has the values of the fields that are dropped below.
	redact := op.write.Object.Redact
	op.current = nil
	var causes []string
	for attempt := 0; apiErr != nil; attempt++ {
		causes = slices.Concat(causes, parseSchemaCauses(apiErr.Error()))
		if attempt == maxApplyAttempts || !op.dropFields(parseUnknownFields(apiErr)) {
			break
		}
		_, apiErr = op.sendDryRun(ctx, op.newRequest())
	}
	return &changeset.ApplyError{Class: changeset.SchemaMismatch, Message: redact(joinCauses(causes))}
}

// explainNotFound replaces the 404 for a custom resource with its cause, if the names of the CRD were not accepted.
func (op *writeOperation) explainNotFound(ctx context.Context, apiErr error) error {
	if !classifyWriteError(op.write, apiErr).NotFound {
		return apiErr
	}
	crdName := op.write.Resource.Plural + "." + op.write.Resource.Group
	response, err := op.applier.Conn.Do(ctx, remote.Request{Path: CRDResource.Path("", crdName)})
	if health := live.ReadCRDHealth(response.Body); err == nil && health.Status == live.Failed {
		return newApplyError(changeset.SchemaMismatch, "%s/%s is not established: %s", CRDResource.Kind, crdName, health.Message)
	}
	return apiErr
}
