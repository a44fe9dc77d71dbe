package manifest

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	serviceAccountKind = "ServiceAccount"
	configMapKind      = "ConfigMap"
	secretKind         = "Secret"
)

// readDependencies sets o.References, o.Subjects, o.CRD, o.Expires and o.TTL from content.
func (o *Object) readDependencies(content Tree) {
	switch key := o.Key; {
	case key.isCRD():
		o.CRD = newCRDInfo(nestedMap(content, "spec"))
	case key.IsSecret() && nestedString(content, "type") == string(corev1.SecretTypeServiceAccountToken):
		o.addReference("", serviceAccountKind, o.Annotations[corev1.ServiceAccountNameKey])
	case key.hasGroupKind(rbacGroup, "RoleBinding"), key.hasGroupKind(rbacGroup, "ClusterRoleBinding"):
		o.addReference(rbacGroup, nestedString(content, "roleRef", "kind"), nestedString(content, "roleRef", "name"))
		o.Subjects = listServiceAccounts(nestedList(content, "subjects"))
	default:
		if spec := findPodSpec(key, content); spec != nil {
			o.addPodReferences(spec)
		}
	}
	slices.SortFunc(o.References, Key.Compare)
	o.References = slices.Compact(o.References)
	o.Expires = o.Key.hasGroupKind("batch", "Job") && nestedValue(content, "spec", "ttlSecondsAfterFinished") != nil
	if seconds, _ := nestedValue(content, "spec", "ttlSecondsAfterFinished").(int64); o.Expires {
		o.TTL = time.Duration(seconds) * time.Second
	}
}

func (o *Object) addReference(group, kind, name string) {
	if name != "" {
		o.References = append(o.References, Key{Group: group, Kind: kind, Name: name})
	}
}

func findPodSpec(key Key, content Tree) Tree {
	switch key.GroupKind().String() {
	case "Pod":
		return nestedMap(content, "spec")
	case "Deployment.apps", "DaemonSet.apps", "StatefulSet.apps", "ReplicaSet.apps", "ReplicationController", "Job.batch":
		return nestedMap(content, "spec", "template", "spec")
	case "CronJob.batch":
		return nestedMap(content, "spec", "jobTemplate", "spec", "template", "spec")
	default:
		return nil
	}
}

func (o *Object) addPodReferences(spec Tree) {
	o.addReference("", serviceAccountKind, cmp.Or(nestedString(spec, "serviceAccountName"), nestedString(spec, "serviceAccount"), "default"))
	o.addReference("scheduling.k8s.io", "PriorityClass", nestedString(spec, "priorityClassName"))
	o.addReferencesAtPaths(secretKind, spec, "imagePullSecrets.name", "volumes.secret.secretName",
		"volumes.projected.sources.secret.name", "volumes.csi.nodePublishSecretRef.name")
	o.addReferencesAtPaths(configMapKind, spec, "volumes.configMap.name", "volumes.projected.sources.configMap.name")
	containers := []any{spec["initContainers"], spec["containers"]}
	o.addReferencesAtPaths(secretKind, containers, "env.valueFrom.secretKeyRef.name", "envFrom.secretRef.name")
	o.addReferencesAtPaths(configMapKind, containers, "env.valueFrom.configMapKeyRef.name", "envFrom.configMapRef.name")
}

// addReferencesAtPaths adds a reference of the given kind for each name found in value at paths.
// The paths are dot-separated, and traverse every item of each list they cross.
func (o *Object) addReferencesAtPaths(kind string, value any, paths ...string) {
	for _, item := range nestedList(value) {
		o.addReferencesAtPaths(kind, item, paths...)
	}
	for _, path := range paths {
		if field, rest, nested := strings.Cut(path, "."); nested {
			o.addReferencesAtPaths(kind, nestedValue(value, field), rest)
		} else {
			o.addReference("", kind, nestedString(value, field))
		}
	}
}

func listServiceAccounts(subjects []any) []Key {
	var keys []Key
	for _, subject := range subjects {
		if nestedString(subject, "kind") == serviceAccountKind {
			keys = append(keys, Key{Kind: serviceAccountKind, Namespace: nestedString(subject, "namespace"), Name: nestedString(subject, "name")})
		}
	}
	return keys
}

func newCRDInfo(spec Tree) *CRDInfo {
	info := &CRDInfo{
		Group:      nestedString(spec, "group"),
		Kind:       nestedString(spec, "names", "kind"),
		Plural:     nestedString(spec, "names", "plural"),
		Namespaced: nestedString(spec, "scope") != "Cluster",
	}
	for _, version := range nestedList(spec, "versions") {
		if served, _ := nestedValue(version, "served").(bool); served {
			info.Versions = append(info.Versions, nestedString(version, "name"))
		}
	}
	return info
}
