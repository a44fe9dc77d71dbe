package live

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// HealthStatus is the result of an object's health check.
type HealthStatus int

// The values of HealthStatus.
const (
	Healthy HealthStatus = iota
	Progressing
	Failed
	// Unscheduled means a DaemonSet with no desired pods. That is healthy only in a cluster that has Nodes.
	Unscheduled
	// Unreported means a custom resource with no status. That is healthy unless a controller is about to report one.
	Unreported
	// Unclaimed means a pending claim that no pod uses yet. That is healthy if its StorageClass waits for one.
	Unclaimed
)

// HealthCheck is a compiled entry of spec.healthChecks. Watches are shared only by users of the same pointer.
type HealthCheck struct {
	// Evaluate returns the health of a whole object. It is safe for concurrent use.
	Evaluate func(object manifest.Tree) Health
}

// Health is a HealthStatus and, unless that is Healthy, a message that explains it.
type Health struct {
	Status  HealthStatus
	Message string
	// StorageClass is the class of an Unclaimed claim.
	StorageClass string
	// IsSuspended is true for a Job that is Healthy because it is suspended, and not because it is complete.
	IsSuspended bool
}

func newProgressing(format string, args ...any) Health {
	return Health{Status: Progressing, Message: fmt.Sprintf(format, args...)}
}

// withCause appends cause, which may be empty, to the message.
func (h Health) withCause(cause string) Health {
	if h.Status != Healthy && cause != "" {
		h.Message += ": " + cause
	}
	return h
}

// assessHealth applies the built-in rules of kind. They read neither the clock nor deletionTimestamp, so the result is
// valid until the next watch event, and the last event of a Job has its outcome.
func assessHealth(kind schema.GroupKind, object *partialObject) Health {
	if !manifest.IsBuiltIn(kind) {
		return assessCustomResource(object)
	}
	switch kind.Kind {
	case "Deployment":
		return decodeAndAssess(object, assessDeployment)
	case "StatefulSet":
		return decodeAndAssess(object, assessStatefulSet)
	case "DaemonSet":
		return decodeAndAssess(object, assessDaemonSet)
	case "ReplicaSet", "ReplicationController":
		return decodeAndAssess(object, assessReplicaSet)
	case "Job":
		return decodeAndAssess(object, assessJob)
	case "Pod":
		return decodeAndAssess(object, assessPod)
	case "PersistentVolumeClaim":
		return decodeAndAssess(object, assessClaim)
	case "PodDisruptionBudget":
		return decodeAndAssess(object, assessDisruptionBudget)
	case "APIService":
		return decodeAndAssess(object, assessAPIService)
	}
	return Health{}
}

// typedObject is the part of an object that the rules of its kind read.
type typedObject[Spec, Status any] struct {
	metadata *metav1.ObjectMeta
	spec     Spec
	status   Status
}

// noSpec is the Spec of a kind whose health does not depend on it.
type noSpec struct{}

func decodeAndAssess[Spec, Status any](object *partialObject, assess func(*typedObject[Spec, Status]) Health) Health {
	typed := typedObject[Spec, Status]{metadata: &object.Metadata}
	if err := decodeField(object.Spec.fields, &typed.spec); err != nil {
		return describeMalformed("spec", err)
	}
	if err := decodeField(object.Status, &typed.status); err != nil {
		return describeMalformed("status", err)
	}
	return assess(&typed)
}

// decodeField leaves into unchanged if the field is absent.
func decodeField[T any](field jsontext.Value, into *T) error {
	if len(field) == 0 {
		return nil
	}
	return errors.WithStack(json.Unmarshal(field, into, LenientJSONOptions()))
}

// describeMalformed uses only the path from err, whose text can quote a value and differs between processes.
func describeMalformed(field string, err error) Health {
	path := field
	if semanticErr := (*json.SemanticError)(nil); errors.As(err, &semanticErr) {
		path += strings.ReplaceAll(string(semanticErr.JSONPointer), "/", ".")
	}
	return newProgressing("the object's %s cannot be read: %s has an unexpected type", field, path)
}
