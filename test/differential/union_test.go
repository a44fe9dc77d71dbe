package differential_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// union is a group of fields of one map, of which a manifest chooses one alternative.
type union struct {
	name string
	// matches reports whether n, in an object of the given kind, is the map that has the fields.
	matches      func(kind string, n node) bool
	alternatives []tree
}

var customUnionAlternatives = []tree{{"inline": "text"}, {"reference": tree{"target": "other"}}}

var unions = []union{
	{"strategy", matchPath("Deployment", "spec.strategy"), []tree{
		{"type": "Recreate"}, {"type": "RollingUpdate"}, {"type": "RollingUpdate", "rollingUpdate": tree{"maxSurge": int64(2)}},
	}},
	{"updateStrategy", func(_ string, n node) bool { return n.path() == "spec.updateStrategy" }, []tree{
		{"type": "OnDelete"}, {"type": "RollingUpdate"},
		{"type": "RollingUpdate", "rollingUpdate": tree{"maxUnavailable": int64(2)}},
	}},
	{"env source", matchItemOf("env"), []tree{
		{"value": "literal"}, {"valueFrom": tree{"fieldRef": tree{"fieldPath": "metadata.name"}}},
		{"valueFrom": tree{"configMapKeyRef": tree{"name": "settings", "key": "level"}}},
	}},
	{"probe handler", func(_ string, n node) bool { return strings.HasSuffix(n.key(), "Probe") }, []tree{
		{"httpGet": tree{"port": int64(8081)}}, {"tcpSocket": tree{"port": int64(8081)}},
		{"exec": tree{"command": []any{"true"}}}, {"grpc": tree{"port": int64(8081)}},
	}},
	{"volume source", matchItemOf("volumes"), []tree{
		{"emptyDir": tree{}}, {"configMap": tree{"name": "settings"}}, {"secret": tree{"secretName": "credentials"}},
		{"hostPath": tree{"path": "/var/lib/example"}},
	}},
	{"Service type", matchPath("Service", "spec"), []tree{
		{"type": "ClusterIP"}, {"type": "NodePort"}, {"type": "LoadBalancer"}, {"type": "ExternalName", "externalName": "example.com"},
	}},
	{"disruption budget", matchPath("PodDisruptionBudget", "spec"), []tree{{"minAvailable": int64(1)}, {"maxUnavailable": "50%"}}},
	{"custom union", func(_ string, n node) bool { return strings.Contains(n.key(), "Union") }, customUnionAlternatives},
}

func matchPath(expectedKind, path string) func(string, node) bool {
	return func(kind string, n node) bool { return kind == expectedKind && n.path() == path }
}

func matchItemOf(listKey string) func(string, node) bool {
	return func(_ string, n node) bool { return n.isListItem && n.parentKey() == listKey }
}

// getChoice identifies the alternative that fields has, by its discriminator or its member. It is "" if there is none.
func (u union) getChoice(fields tree) string {
	for _, alternative := range u.alternatives {
		if _, hasDiscriminator := alternative["type"]; hasDiscriminator {
			choice, _ := fields["type"].(string)
			return choice
		}
		member := slices.Collect(maps.Keys(alternative))[0]
		if fields[member] == nil {
			continue
		}
		if member == "valueFrom" { // It is a union too.
			return strings.Join(slices.Sorted(maps.Keys(asTree(fields[member]))), ",")
		}
		return member
	}
	return ""
}

// switchAlternative replaces the alternative in fields with a different one, and describes the change.
func (u union) switchAlternative(random *rand.Rand, fields tree) string {
	previous := u.getChoice(fields)
	next := pickItem(random, filter(u.alternatives, func(alternative tree) bool { return u.getChoice(alternative) != previous }))
	for _, alternative := range u.alternatives {
		for key := range alternative {
			delete(fields, key)
		}
	}
	mergeTree(fields, next)
	return "from " + formatJSON(previous) + " to " + formatJSON(next)
}

// editUnion is the edit that switches u in a manifest.
func (u union) editUnion(e editor) string {
	// Most workloads leave their strategy to the server's default, which is the case that matters most.
	key := map[string]string{"Deployment": "strategy", "DaemonSet": "updateStrategy", "StatefulSet": "updateStrategy"}[e.manifest.GetKind()]
	if spec := getTree(e.manifest.Object, "spec"); key == u.name && spec[key] == nil {
		spec[key] = tree{}
	}
	return e.editNode(
		func(n node) bool { return asTree(n.value) != nil && u.matches(e.manifest.GetKind(), n) },
		func(n node) string { return u.switchAlternative(e.random, asTree(n.value)) },
	)
}
