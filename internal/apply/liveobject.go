package apply

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/merge"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

var autoscalerResource = live.Resource{
	Group: autoscalingv2.GroupName, Version: "v2", Kind: "HorizontalPodAutoscaler", Plural: "horizontalpodautoscalers", Namespaced: true,
}

// liveObject is a whole live object, paired with its manifest.
type liveObject struct {
	body []byte
	pair *merge.Pair
	// managedFields are the object's, as the next update must store them.
	managedFields []metav1.ManagedFieldsEntry
}

// readIfNeeded sets op.current if the next attempt depends on the object's live values, and clears it otherwise.
func (op *writeOperation) readIfNeeded(ctx context.Context) error {
	op.current = nil
	if op.write.CreateOnly || (op.write.Live != nil && op.write.Live.NotFound) {
		return nil
	}
	if err := op.recoverCededPaths(); err != nil {
		return err
	}
	write, policy := op.write, op.write.Policy
	isNeeded, err := op.needsMerge()
	switch {
	case err != nil:
		return err
	case write.Live != nil:
		isNeeded = isNeeded || policy.HasIgnoredFields(write.Live.Ownership) || op.mayBeScaledToZero(*write.Live)
	default:
		mayNeedMerge := policy.Preexisting || len(policy.CededPaths) > 0 || merge.MayEmptyContainer(write.Object) || !manifest.IsBuiltIn(write.Key.GroupKind())
		isNeeded = isNeeded || len(policy.Ignore.Pointers) > 0 || write.WasAutoscaled || (mayNeedMerge && !policy.FirstWrite)
	}
	if !isNeeded {
		return nil
	}
	return op.readObject(ctx)
}

// readObject sets op.write.Live and, if the object exists, op.current.
func (op *writeOperation) readObject(ctx context.Context) error {
	response, err := op.applier.Conn.Do(ctx, remote.Request{Path: op.write.Path()})
	if apierrors.IsNotFound(err) {
		op.write.Live, op.current = &live.State{NotFound: true}, nil
		return nil
	}
	if err != nil {
		return err
	}
	state, err := live.DecodeState(op.write.Resource, response.Body)
	if err != nil {
		return err
	}
	content, err := decodeContent(response.Body)
	if err != nil {
		return err
	}
	isScaledToZero, err := op.isScaledToZero(ctx, state, content)
	if err != nil {
		return err
	}
	if isScaledToZero {
		state.ExternallyManagedPaths = append(slices.Clip(state.ExternallyManagedPaths), live.ReplicasPath)
	}
	op.write.Live = &state
	if err := op.recoverCededPaths(); err != nil {
		return err
	}
	op.current, err = op.newLiveObject(response.Body, content, state)
	return err
}

func (op *writeOperation) recoverCededPaths() (err error) {
	if op.objectExists() {
		op.write.Policy, err = op.write.Policy.RecoverCededPaths(op.write.Live.Ownership)
	}
	return err
}

func (op *writeOperation) newLiveObject(body []byte, content manifest.Tree, state live.State) (*liveObject, error) {
	meta, err := live.DecodeMetadata(body)
	if err != nil {
		return nil, err
	}
	if meta.ManagedFields, err = op.migrateManagedFields(meta.ManagedFields); err != nil {
		return nil, err
	}
	migrated, err := live.StateFromMetadata(&meta.ObjectMeta)
	if err != nil {
		return nil, err
	}
	state.Managers = migrated.Managers
	pair, err := merge.NewPair(op.write.Object, content, state.Ownership, op.write.Policy)
	if err != nil {
		return nil, err
	}
	managedFields, err := op.ensureOwnEntry(meta.ManagedFields)
	return &liveObject{body: body, pair: pair, managedFields: managedFields}, err
}

func decodeContent(body []byte) (content manifest.Tree, err error) {
	err = utiljson.Unmarshal(body, &content)
	return content, errors.Wrap(err, "failed to decode the server's response")
}

// mayBeScaledToZero reports whether the manifest has replicas and no manager owns them. A scale to 0 through the
// scale subresource removes the field from every entry, and adds none.
func (op *writeOperation) mayBeScaledToZero(state live.State) bool {
	ownsReplicas := func(manager live.Manager) bool { return slices.Contains(manager.TransferablePaths, live.ReplicasPath) }
	if slices.Contains(state.ExternallyManagedPaths, live.ReplicasPath) || slices.ContainsFunc(state.Managers, ownsReplicas) {
		return false
	}
	return op.write.Object.ContainsText(`"replicas"`) && manifest.HasField(op.write.Object.RequestContent(), live.ReplicasPath)
}

// isScaledToZero reports whether there is evidence that an autoscaler has scaled the object to 0.
func (op *writeOperation) isScaledToZero(ctx context.Context, state live.State, content manifest.Tree) (bool, error) {
	replicas, found, _ := unstructured.NestedInt64(content, "spec", "replicas")
	if !found || replicas != 0 || !op.mayBeScaledToZero(state) {
		return false, nil
	}
	if op.write.WasAutoscaled || op.write.Key.Namespace == "" {
		return op.write.WasAutoscaled, nil
	}
	isTargeted := false
	err := op.applier.Conn.ListObjects(ctx, remote.Request{Path: autoscalerResource.Path(op.write.Key.Namespace, "")}, func(item []byte) error {
		var autoscaler autoscalingv2.HorizontalPodAutoscaler
		err := json.Unmarshal(item, &autoscaler)
		target := autoscaler.Spec.ScaleTargetRef
		kind := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind()
		isTargeted = isTargeted || (kind == op.write.Key.GroupKind() && target.Name == op.write.Key.Name)
		return errors.WithStack(err)
	})
	return isTargeted, err
}
