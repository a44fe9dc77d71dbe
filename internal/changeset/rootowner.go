package changeset

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// RootOwnerTarget returns the root owner of manager's objects. It is a ClusterRole with no rules, because every
// cluster serves that kind and it grants nothing.
func RootOwnerTarget(manager string) Target {
	return Target{
		Key:      manifest.Key{Group: rbacv1.GroupName, Kind: "ClusterRole", Name: manager},
		Resource: live.Resource{Group: rbacv1.GroupName, Version: "v1", Kind: "ClusterRole", Plural: "clusterroles"},
	}
}

// RootOwnerReference returns the owner reference to manager's root owner, which has uid.
func RootOwnerReference(manager string, uid types.UID) metav1.OwnerReference {
	resource := RootOwnerTarget(manager).Resource
	return metav1.OwnerReference{APIVersion: resource.APIVersion(), Kind: resource.Kind, Name: manager, UID: uid}
}

// RootOwnerManager returns the field manager of manager's root owner references. It is a separate manager, so that
// they can be added and removed without changing an object's other fields.
func RootOwnerManager(manager string) string { return live.RootOwnerManagerPrefix + manager }
