package manifest

import (
	"encoding/base64"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// normalizeContent removes from content the server-populated fields of an object that was exported from another
// cluster, and the fields that an apply must not own.
func normalizeContent(key Key, content Tree) {
	delete(content, "status")
	metadata := nestedMap(content, "metadata")
	// An owner's UID does not exist in the workload cluster, so the garbage collector would delete the object.
	deleteKeys(metadata, "creationTimestamp", "uid", "resourceVersion", "generation", "selfLink", "managedFields",
		"deletionTimestamp", "deletionGracePeriodSeconds", "ownerReferences")
	deleteKeys(nestedMap(metadata, "labels"), addonsv1.ManagedLabel)
	deleteKeys(nestedMap(metadata, "annotations"),
		"kubectl.kubernetes.io/last-applied-configuration",
		// Controllers increment these annotations, which would be reported as drift.
		"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
		// The token controller deletes a Secret whose annotation differs from the ServiceAccount's UID.
		"kubernetes.io/service-account.uid",
		// A new PersistentVolumeClaim that is annotated as bound enters the phase Lost.
		"pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")
	dropNulls(key, "", content)
	for _, field := range []string{"labels", "annotations"} {
		if tree, ok := metadata[field].(Tree); ok && len(tree) == 0 {
			delete(metadata, field)
		}
	}
	if key.hasGroupKind(rbacGroup, "ClusterRole") && content["aggregationRule"] != nil {
		delete(content, "rules")
	}
}

// dropNulls removes null fields from value, so that null means "not set" as it does for kubectl apply. Server-side apply
// would own and reset such a field or, in a custom resource, reject it. field is the name of the field that has value.
// In a built-in kind's map of strings, null becomes "" instead.
func dropNulls(key Key, field string, value any) {
	if (field == "values" || field == "valuesObject") && !IsBuiltInGroup(key.Group) {
		return // In a Helm chart's values, null removes a default.
	}
	for _, item := range nestedList(value) {
		dropNulls(key, "", item)
	}
	tree := nestedMap(value)
	for name, item := range tree {
		switch {
		case item != nil:
			dropNulls(key, name, item)
		case IsBuiltInGroup(key.Group) && !key.isCRD() && key.IsStringCollectionField(field):
			tree[name] = ""
		default:
			delete(tree, name)
		}
	}
}

// mergeStringData moves a Secret's stringData into data. The API server never stores stringData, so field ownership
// of it cannot be used to detect later edits.
func (o *Object) mergeStringData(content Tree) error {
	if !o.Key.IsSecret() {
		return nil
	}
	plain, err := o.readStringMap(content, "stringData")
	if err != nil {
		return err
	}
	encoded, err := o.readStringMap(content, "data")
	if err != nil || o.unsubstitutedErr != nil {
		return err
	}
	for key, text := range plain {
		encoded[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	deleteKeys(content, "stringData", "data")
	if len(encoded) > 0 {
		content["data"] = encoded
	}
	return nil
}
