package differential_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

const removeDuplicate = "remove duplicate"

func getPodSpec(o *object) tree { return getTree(o.Object, "spec", "template", "spec") }

func isPodSpec(n node) bool { return n.path() == "spec.template.spec" }

func isContainer(n node) bool {
	return n.isListItem && (n.parentKey() == "containers" || n.parentKey() == "initContainers")
}

func (e editor) dropPodSubtree() string {
	keys := []string{"livenessProbe", "readinessProbe", "startupProbe", "resources", "securityContext", "serviceAccountName", "env", "ports", "affinity"}
	return e.editNode(func(n node) bool {
		return strings.HasPrefix(n.path(), "spec.template.") && slices.Contains(keys, n.key())
	}, removeNode)
}

func (e editor) addPodSubtree() string {
	predicate, subtrees := isContainer, []tree{
		{"readinessProbe": tree{"httpGet": tree{"path": "/ready", "port": int64(8082)}}},
		{"resources": tree{"limits": tree{"cpu": "2000m", "memory": "1Gi"}}},
		{"lifecycle": tree{"preStop": tree{"exec": tree{"command": []any{"drain"}}}}},
	}
	if e.random.IntN(3) == 0 {
		predicate, subtrees = isPodSpec, []tree{{"serviceAccountName": "added"}, {"dnsConfig": tree{"searches": []any{"example.com"}}}}
	}
	return e.editNode(predicate, func(n node) string {
		subtree := pickItem(e.random, subtrees)
		mergeTree(asTree(n.value), subtree)
		return formatJSON(subtree)
	})
}

func (e editor) dropVolume() string {
	return e.editNode(func(n node) bool { return n.isListItem && n.parentKey() == "volumes" }, func(volume node) string {
		volume.remove()
		for _, n := range listNodes(e.manifest.Object) {
			if n.key() == "volumeMounts" {
				n.set(filter(asList(n.value), func(mount any) bool { return asTree(mount)["name"] != asTree(volume.value)["name"] }))
			}
		}
		return "with its mounts"
	})
}

func (e editor) addVolume() string {
	return e.editNode(isContainer, func(n node) string {
		name, podSpec, container := fmt.Sprint("added", e.random.IntN(9)), getPodSpec(e.manifest), asTree(n.value)
		podSpec["volumes"] = append(asList(podSpec["volumes"]), tree{"name": name, "secret": tree{"secretName": name}})
		container["volumeMounts"] = append(asList(container["volumeMounts"]), tree{"name": name, "mountPath": "/" + name})
		return name
	})
}

// toggleLatestTag changes the default of imagePullPolicy.
func (e editor) toggleLatestTag() string {
	return e.editNode(func(n node) bool { return n.key() == "image" && isScalar(n.value) }, func(n node) string {
		repository, tag, _ := strings.Cut(fmt.Sprint(n.value), ":")
		if tag == "latest" {
			return setNode(n, repository+":1.0")
		}
		return setNode(n, repository+":latest")
	})
}

func (e editor) addDuplicateEnv() string {
	return e.editNode(func(n node) bool { return n.key() == "env" && len(asList(n.value)) > 0 }, func(n node) string {
		duplicate := tree{"name": asTree(pickItem(e.random, asList(n.value)))["name"], "value": "duplicate"}
		n.set(append(asList(n.value), duplicate))
		return formatJSON(duplicate)
	})
}

func (e editor) addDuplicatePort() string {
	return e.editNode(func(n node) bool { return isContainerPorts(n) && len(asList(n.value)) > 0 }, func(n node) string {
		duplicate := asTree(runtime.DeepCopyJSONValue(pickItem(e.random, asList(n.value))))
		duplicate["name"] = "duplicate"
		n.set(append(asList(n.value), duplicate))
		return formatJSON(duplicate)
	})
}

func (e editor) removeDuplicate() string {
	return e.editNode(func(n node) bool { return len(listDuplicateIndexes(n)) > 0 }, func(n node) string {
		index := pickItem(e.random, listDuplicateIndexes(n))
		n.set(slices.Delete(asList(n.value), index, index+1))
		return fmt.Sprint("at ", index)
	})
}

func isContainerPorts(n node) bool {
	return n.key() == "ports" && strings.HasPrefix(n.path(), "spec.template.")
}

// listDuplicateIndexes returns the indexes of the env or container port items in n that share their merge key.
func listDuplicateIndexes(n node) (indexes []int) {
	var keys []string
	for _, item := range asList(n.value) {
		switch fields := asTree(item); {
		case n.key() == "env":
			keys = append(keys, fmt.Sprint(fields["name"]))
		case isContainerPorts(n):
			keys = append(keys, fmt.Sprint(fields["containerPort"], cmp.Or[any](fields["protocol"], "TCP")))
		}
	}
	for i, key := range keys {
		if slices.Contains(keys[:i], key) || slices.Contains(keys[i+1:], key) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func hasDuplicates(manifest *object) bool {
	return slices.ContainsFunc(listNodes(manifest.Object), func(n node) bool { return len(listDuplicateIndexes(n)) > 0 })
}
