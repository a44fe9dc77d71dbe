package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	rbacGroup            = "rbac.authorization.k8s.io"
	crdGroup             = "apiextensions.k8s.io"
	apiRegistrationGroup = "apiregistration.k8s.io"
)

// IsBuiltIn reports whether Kubernetes itself serves the kind.
func IsBuiltIn(kind schema.GroupKind) bool { return IsBuiltInGroup(kind.Group) }

// IsCRD reports whether the kind is CustomResourceDefinition.
func IsCRD(kind schema.GroupKind) bool {
	return kind.Group == crdGroup && kind.Kind == "CustomResourceDefinition"
}

// IsNamespace reports whether the kind is Namespace.
func IsNamespace(kind schema.GroupKind) bool { return kind.Group == "" && kind.Kind == "Namespace" }

// IsAPIService reports whether the kind is APIService.
func IsAPIService(kind schema.GroupKind) bool { return kind.Group == apiRegistrationGroup }

// IsAdmission reports whether the kind configures admission: webhooks, policies and their bindings.
func IsAdmission(kind schema.GroupKind) bool { return kind.Group == "admissionregistration.k8s.io" }

// IsWorkload reports whether the kind runs pods.
func IsWorkload(kind schema.GroupKind) bool {
	return kind.Group == "apps" || kind.Group == "batch" ||
		(kind.Group == "" && slices.Contains([]string{"Pod", "ReplicationController"}, kind.Kind))
}

// IsStateful reports whether deleting an object of the kind destroys data that applying its manifest cannot restore.
func IsStateful(kind schema.GroupKind) bool {
	return IsCRD(kind) || IsNamespace(kind) ||
		(kind.Group == "" && slices.Contains([]string{"PersistentVolume", "PersistentVolumeClaim"}, kind.Kind))
}

// IsBuiltInGroup reports whether Kubernetes itself serves the API group.
func IsBuiltInGroup(group string) bool {
	return group == crdGroup || group == apiRegistrationGroup || scheme.Scheme.IsGroupRegistered(group)
}

func (k Key) hasGroupKind(group, kind string) bool { return k.Group == group && k.Kind == kind }

// IsSecret reports whether the object is a Secret.
func (k Key) IsSecret() bool { return k.hasGroupKind("", "Secret") }

func (k Key) isCRD() bool { return k.hasGroupKind(crdGroup, "CustomResourceDefinition") }

// IsStringCollectionField reports whether field is a map or list of strings in objects of k's API group.
func (k Key) IsStringCollectionField(field string) bool {
	switch field {
	case "labels", "annotations", "matchLabels", "nodeSelector", "args", "command":
		return true
	case "data", "stringData", "binaryData", "selector":
		return k.Group == ""
	case "parameters", "volumeAttributes":
		return k.Group == "" || k.Group == "storage.k8s.io"
	default:
		return false
	}
}
