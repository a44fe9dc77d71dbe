package apply

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

const (
	// createOnlyResourceVersion is a resource version that no object has. An apply with it creates a missing object,
	// and conflicts with an existing one. Unlike a POST, it records its fields as every apply does, and is not delayed
	// after a new CRD.
	createOnlyResourceVersion = "1"
	// maxApplyAttempts is high because the server names one unknown field of a map at a time, so each can take an attempt.
	maxApplyAttempts   = 100
	maxConflictRetries = 3
)

// writeOperation is the state of one write across its attempts. Most writes are one server-side apply. What that
// cannot do is done by a merge first; see merge.go.
type writeOperation struct {
	applier *Applier
	// write is a copy, whose Object and Live are updated between attempts.
	write changeset.Write
	// crdUpdated is true if the same call of ApplyObjects has updated the object's CRD.
	crdUpdated    bool
	droppedFields []string
	conflictCount int
	// recreating is true once the object has been deleted because an immutable field changes.
	recreating bool
	// createsWithPost is true for a CreateOnly write to a server that may not honor createOnlyResourceVersion.
	createsWithPost bool
	// wasSent is true once an attempt has begun on an open connection.
	wasSent bool
	// isClaimProbe is true for the dry run of a manifest without its contested claims.
	isClaimProbe bool
	// current is the live object, if this attempt has read it.
	current *liveObject
	merge   mergeState
	// stateBeforeWrite is write.Live as of the first accepted request. Only that shows who created the object, because a
	// forced apply can erase the evidence.
	stateBeforeWrite *live.State
}

// applyObject applies the object, and retries after each error that handleApplyError resolves.
func (op *writeOperation) applyObject(ctx context.Context) (changeset.Result, error) {
	for range maxApplyAttempts {
		if err := op.readIfNeeded(ctx); err != nil {
			return changeset.Result{}, err
		}
		if op.objectExists() && op.write.Live.Terminating {
			return changeset.Result{}, op.newTerminatingError(*op.write.Live)
		}
		if op.objectExists() && op.write.CreateOnly {
			return op.inspectExisting(ctx)
		}
		op.wasSent = op.wasSent || (ctx.Err() == nil && op.applier.Conn.Err() == nil)
		response, isFinal, err := op.sendAttempt(ctx)
		if err == nil && op.stateBeforeWrite == nil {
			op.stateBeforeWrite = cmp.Or(op.write.Live, &live.State{NotFound: true})
		}
		if err == nil && isFinal {
			op.applier.logWrite(ctx, "Applied object", op.write.Target, op.selectAction(response))
			return op.decodeResult(response)
		}
		if err != nil {
			if err := op.handleApplyError(ctx, err); err != nil {
				return changeset.Result{}, err
			}
		}
		if op.recreating && op.applier.DryRun {
			return changeset.Result{Action: changeset.Recreated, DryRunBody: op.encodeBody(manifest.EncodeOptions{})}, nil
		}
	}
	return changeset.Result{}, newApplyError(changeset.Invalid, "the object has more than %d unknown fields", maxApplyAttempts)
}

// sendAttempt creates, merges or applies the object. If isFinal is false, another attempt must follow.
func (op *writeOperation) sendAttempt(ctx context.Context) (response remote.Response, isFinal bool, err error) {
	var needsMerge bool
	if op.current != nil {
		needsMerge, err = op.needsMerge()
	}
	switch {
	case err != nil:
		return response, false, err
	case needsMerge:
		response, err = op.mergeAndUpdate(ctx)
		return response, op.applier.DryRun || op.hasDuplicates(), err
	case op.needsPost():
		response, err = op.applier.sendMutation(ctx, op.newCreateRequest(op.write.Object))
		if err == nil && !op.write.CreateOnly {
			err = op.recordOwnership(ctx, op.write.Object)
		}
		return response, true, err
	}
	response, err = op.applier.sendMutation(ctx, op.newRequest())
	return response, err != nil || !op.requestMergeForStaleDefaults(response), err
}

func (op *writeOperation) needsPost() bool { return op.hasDuplicates() || op.createsWithPost }

func (op *writeOperation) newTerminatingError(state live.State) *changeset.ApplyError {
	return newApplyError(changeset.Waiting, "%s", op.write.Object.Redact(state.DescribeTermination()))
}

// objectExists reports whether the object is known to exist.
func (op *writeOperation) objectExists() bool { return op.write.Live != nil && !op.write.Live.NotFound }

// encodeBody returns the object with the managed label, and without the fields that are left to others.
func (op *writeOperation) encodeBody(options manifest.EncodeOptions) []byte {
	object := op.write.Object
	switch {
	case op.current != nil:
		object = op.current.pair.BuildApplied()
	case op.objectExists():
		for _, path := range op.write.Live.ExternallyManagedPaths {
			if reduced, found := object.WithoutField(path); found {
				object = reduced
			}
		}
	}
	return encodeWithLabel(object, options)
}

func encodeWithLabel(object *manifest.Object, options manifest.EncodeOptions) []byte {
	options.Labels = map[string]string{addonsv1.ManagedLabel: "true"}
	return object.Encode(options)
}

func (op *writeOperation) newRequest() remote.Request {
	var preconditions manifest.EncodeOptions
	switch {
	case op.write.CreateOnly && !op.needsPost(), op.mayAdoptScaledWorkload():
		preconditions.ResourceVersion = createOnlyResourceVersion
	case op.current != nil:
		// The body repeats live values, which must not overwrite newer ones.
		preconditions.ResourceVersion, preconditions.UID = op.write.Live.ResourceVersion, op.write.Live.UID
	}
	request := newApplyRequest(op.write.Target, op.applier.FieldManager, op.encodeBody(preconditions))
	if !op.objectExists() && op.conflictCount < maxConflictRetries {
		// Conflicts are not forced until the current field managers are known.
		request.Query.Del("force")
	}
	request.Accept = op.selectAccept()
	return request
}

// mayAdoptScaledWorkload reports whether the object must be read first if it exists. Replicas that were scaled to 0
// have no owner, so they cause no conflict.
func (op *writeOperation) mayAdoptScaledWorkload() bool {
	return op.write.Live == nil && op.write.Key.Group == appsv1.GroupName && op.write.Object.ContainsText(`"replicas":`) && op.write.Policy.FirstWrite
}

func (op *writeOperation) newCreateRequest(object *manifest.Object) remote.Request {
	return remote.Request{
		Method: http.MethodPost, Path: op.write.Resource.Path(op.write.Key.Namespace, ""), Accept: op.selectAccept(),
		Body:  encodeWithLabel(object, manifest.EncodeOptions{}),
		Query: url.Values{"fieldManager": {op.applier.FieldManager}, "fieldValidation": {metav1.FieldValidationStrict}},
	}
}

func (op *writeOperation) selectAccept() string {
	if op.applier.DryRun || op.write.Resource.NeedsContent() {
		return ""
	}
	return remote.AcceptMetadataOnly
}

// sendDryRun sends request as a dry run whose response has the whole object.
func (op *writeOperation) sendDryRun(ctx context.Context, request remote.Request) (remote.Response, error) {
	request.Query.Set("dryRun", metav1.DryRunAll)
	request.Accept = ""
	return op.applier.Conn.Do(ctx, request)
}

// validateAsNew returns the error with which the server would reject object if it did not exist yet.
func (op *writeOperation) validateAsNew(ctx context.Context, object *manifest.Object) error {
	// The server checks the name last, after validation and admission, so AlreadyExists means that the object is valid.
	if _, err := op.sendDryRun(ctx, op.newCreateRequest(object)); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// handleApplyError returns nil if it has prepared another attempt, and otherwise the final error.
func (op *writeOperation) handleApplyError(ctx context.Context, apiErr error) (err error) {
	isCustom := !manifest.IsBuiltIn(op.write.Key.GroupKind())
	// A POST is validated before its name is checked, so any rejection may concern an object that exists.
	mayHideExisting := op.write.CreateOnly && op.needsPost() && op.write.Live == nil && isRejection(apiErr)
	switch {
	case (apierrors.IsConflict(apiErr) || apierrors.IsAlreadyExists(apiErr)) && op.conflictCount < maxConflictRetries:
		op.conflictCount++
		op.write.Live, err = op.applier.getState(ctx, op.write.Target)
		return err
	case op.write.CreateOnly && isCustom && !op.needsPost() && !apierrors.IsConflict(apiErr) && resourceVersionPattern.MatchString(apiErr.Error()):
		op.createsWithPost = true
		return nil
	case mayHideExisting:
		if op.write.Live, _ = op.applier.getState(ctx, op.write.Target); op.objectExists() {
			return nil
		}
		op.write.Live = &live.State{NotFound: true}
		return op.handleApplyError(ctx, apiErr)
	case len(parseUnknownFields(apiErr)) > 0:
		return op.handleUnknownFields(ctx, apiErr)
	case strings.Contains(apiErr.Error(), conversionErrorText):
		return op.explainConversionError(apiErr)
	case isImmutableError(apiErr):
		return op.handleImmutableError(ctx, apiErr)
	case isClaimError(apiErr):
		return op.explainClaimError(ctx, apiErr)
	case apierrors.IsNotFound(apiErr) && op.current != nil && op.conflictCount < maxConflictRetries:
		// The object was deleted after it was read.
		op.conflictCount++
		return nil
	case apierrors.IsNotFound(apiErr) && isCustom:
		return op.explainNotFound(ctx, apiErr)
	case op.requestMergeForError(ctx, apiErr):
		return nil
	}
	return apiErr
}

// decodeResult converts the response to an accepted apply into a result.
func (op *writeOperation) decodeResult(response remote.Response) (changeset.Result, error) {
	state, err := live.DecodeState(op.write.Resource, response.Body)
	if err != nil {
		return changeset.Result{}, err
	}
	if state.Terminating {
		return changeset.Result{}, op.newTerminatingError(state)
	}
	result := op.newResult(op.selectAction(response), state)
	result.Warnings = redactWarnings(op.write.Object, response.Warnings)
	if response.Code == http.StatusCreated {
		result.CreatedByManager = true
	}
	if op.applier.DryRun {
		result.DryRunBody = response.Body
	}
	return result, nil
}

func (op *writeOperation) selectAction(response remote.Response) changeset.Action {
	action := selectApplyAction(response)
	if action == changeset.Created && op.recreating {
		return changeset.Recreated
	}
	return action
}

// selectApplyAction returns Created or Configured for the response to an accepted apply.
func selectApplyAction(response remote.Response) changeset.Action {
	if response.Code == http.StatusCreated {
		return changeset.Created
	}
	return changeset.Configured
}

func (op *writeOperation) newResult(action changeset.Action, state live.State) changeset.Result {
	slices.Sort(op.droppedFields)
	previous := op.stateBeforeWrite
	return changeset.Result{
		Action: action, State: state, DroppedFields: op.droppedFields,
		CreatedByManager: previous.UID == state.UID && previous.CreatedBy(op.applier.FieldManager),
	}
}
