package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// mergeState records why a write needs a merge: an update with the whole object, computed from the live one. A merge
// changes every value in one request, so a workload rolls once. An apply follows it, to record the field ownership.
type mergeState struct {
	// isRequested is true if a response has shown that an apply is not enough.
	isRequested bool
	isDone      bool
	// hasDuplicates is true if the server has reported repeated or missing list keys.
	hasDuplicates bool
	// relabelsVersions is true if the server could not convert the object to the API version of a managedFields entry.
	relabelsVersions bool
}

// hasDuplicates reports whether the object repeats a list key, so that it can be merged and never applied.
func (op *writeOperation) hasDuplicates() bool {
	return op.merge.hasDuplicates || len(op.write.Object.DuplicateItems) > 0
}

func (op *writeOperation) needsMerge() (bool, error) {
	switch {
	case op.hasDuplicates():
		return true, nil
	case op.merge.isDone:
		return false, nil
	case op.merge.isRequested, len(op.write.Takeovers) > 0:
		return true, nil
	case !op.objectExists() || op.write.CreateOnly:
		return false, nil
	}
	if merge.MayLoseEmptyContainer(op.write.Object, op.write.Live.Ownership) {
		return true, nil
	}
	return op.write.Policy.NeedsMerge(op.write.Object, op.write.Live.Ownership)
}

// requestMergeForError reports whether the object's history may have caused apiErr, and if so makes the next attempt
// a merge.
func (op *writeOperation) requestMergeForError(ctx context.Context, apiErr error) bool {
	isNew := op.write.CreateOnly || (op.write.Live != nil && op.write.Live.NotFound)
	wasMerge, _ := op.needsMerge()
	switch {
	case listKeyErrorPattern.MatchString(apiErr.Error()) && !op.hasDuplicates():
		op.merge.hasDuplicates = true
	case isNew:
		return false
	case isVersionError(apiErr) && !op.merge.relabelsVersions:
		op.merge.relabelsVersions, op.merge.isRequested, op.merge.isDone = true, true, false
	case apierrors.IsInvalid(apiErr) && !wasMerge && !op.merge.isDone && op.isCausedByLiveObject(ctx, apiErr):
		op.merge.isRequested = true
	default:
		return false
	}
	return true
}

// requestMergeForStaleDefaults reports whether the response to an apply has stale defaults, and if so makes the next
// attempt a merge.
func (op *writeOperation) requestMergeForStaleDefaults(response remote.Response) bool {
	if response.Code == http.StatusCreated || op.merge.isDone || !merge.CanHaveStaleDefaults(op.write.Object) {
		return false
	}
	content, contentErr := decodeContent(response.Body)
	state, stateErr := live.DecodeState(op.write.Resource, response.Body)
	pair, pairErr := merge.NewPair(op.write.Object, content, state.Ownership, op.write.Policy)
	// decodeResult reports a response that cannot be decoded.
	op.merge.isRequested = cmp.Or(contentErr, stateErr, pairErr) == nil && pair.HasStaleDefaults()
	return op.merge.isRequested
}

// mergeAndUpdate replaces op.current with its merge with the manifest.
func (op *writeOperation) mergeAndUpdate(ctx context.Context) (remote.Response, error) {
	pair := op.current.pair
	if err := op.identifyDefaults(ctx); err != nil {
		return remote.Response{}, err
	}
	merged := pair.Merge()
	response, err := op.applier.sendMutation(ctx, op.newUpdateRequest(merged))
	if apierrors.IsInvalid(err) && !isImmutableError(err) && !isClaimError(err) {
		if merged, err = op.clearExcludedFields(ctx, merged, err); err == nil {
			response, err = op.applier.sendMutation(ctx, op.newUpdateRequest(merged))
		}
	}
	if err != nil {
		return response, err
	}
	if err := op.recordOwnership(ctx, pair.BuildApplied()); err != nil {
		return response, err
	}
	op.merge.isDone = true
	return response, nil
}

// identifyDefaults asks the server which of an installer's fields in a dropped map are only defaults.
func (op *writeOperation) identifyDefaults(ctx context.Context) error {
	probe := op.current.pair.NewDefaultsProbe()
	if probe == nil {
		return nil
	}
	response, err := op.sendDryRun(ctx, op.newUpdateRequest(probe.BuildRequest()))
	if isRejection(err) {
		// A field is required, so it is no default.
		return nil
	}
	if err != nil {
		return err
	}
	content, err := decodeContent(response.Body)
	probe.RecordResponse(content)
	return err
}

// newUpdateRequest returns the update to content, which has the resource version of op.current.
func (op *writeOperation) newUpdateRequest(content manifest.Tree) remote.Request {
	metadata, _ := content["metadata"].(manifest.Tree)
	metadata, content = maps.Clone(metadata), maps.Clone(content)
	metadata["managedFields"], content["metadata"] = op.current.managedFields, metadata
	body, err := json.Marshal(content)
	utilruntime.Must(errors.Wrap(err, "decoded JSON must be encodable"))
	return remote.Request{
		Method: http.MethodPut, Path: op.write.Path(), Body: body, Accept: op.selectAccept(),
		Query: url.Values{"fieldManager": {op.applier.FieldManager}, "fieldValidation": {metav1.FieldValidationStrict}},
	}
}
