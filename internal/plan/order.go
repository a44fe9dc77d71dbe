package plan

import (
	"cmp"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// dependencyGraph finds the writes that a write must wait for. Its integers are indexes of planner.writes.
type dependencyGraph struct {
	planner       *planner
	writeIndex    map[manifest.Key]int
	crdWriteIndex map[schema.GroupKind]int
	// rbacKeys maps a ServiceAccount to the role bindings that name it, and to their roles.
	rbacKeys                       map[manifest.Key][]manifest.Key
	builtInWrites, admissionWrites []int
}

// orderWrites makes each write wait for the objects that it requires, and for no others.
//
// Admission configurations are the exception. They follow the built-in kinds, which a webhook without a backend would
// reject, and precede custom resources, which must not bypass their webhook.
func (p *planner) orderWrites() {
	if len(p.writes) < 2 {
		return
	}
	graph := p.newDependencyGraph()
	for i := range p.writes {
		write := &p.writes[i]
		write.Requires = slices.DeleteFunc(graph.findRequiredWrites(write), func(other int) bool { return other == i })
		switch kind := write.Key.GroupKind(); {
		case manifest.IsAdmission(kind):
			write.After = graph.builtInWrites
		case !manifest.IsBuiltIn(kind):
			write.After = graph.admissionWrites
		}
	}
}

func (p *planner) newDependencyGraph() dependencyGraph {
	g := dependencyGraph{
		planner: p, writeIndex: map[manifest.Key]int{}, crdWriteIndex: map[schema.GroupKind]int{}, rbacKeys: map[manifest.Key][]manifest.Key{},
	}
	for i, write := range p.writes {
		g.writeIndex[write.Key] = i
		if crd := write.Object.CRD; crd != nil {
			g.crdWriteIndex[schema.GroupKind{Group: crd.Group, Kind: crd.Kind}] = i
		}
		switch kind := write.Key.GroupKind(); {
		case manifest.IsAdmission(kind):
			g.admissionWrites = append(g.admissionWrites, i)
		case manifest.IsBuiltIn(kind):
			g.builtInWrites = append(g.builtInWrites, i)
		}
	}
	for _, key := range sortedKeys(p.objects) {
		roleBinding := p.objects[key].object
		for _, account := range roleBinding.Subjects {
			account.Namespace = cmp.Or(account.Namespace, key.Namespace)
			g.rbacKeys[account] = append(append(g.rbacKeys[account], key), listReferencedKeys(roleBinding, key.Namespace)...)
		}
	}
	return g
}

// listReferencedKeys lists each reference of object with and without namespace. Only the form that matches the scope
// of its kind can exist.
func listReferencedKeys(object *manifest.Object, namespace string) []manifest.Key {
	keys := slices.Clone(object.References)
	for _, key := range object.References {
		key.Namespace = namespace
		keys = append(keys, key)
	}
	return keys
}

func (g dependencyGraph) findRequiredWrites(write *changeset.Write) []int {
	var indexes []int
	kind := write.Key.GroupKind()
	if i, found := g.crdWriteIndex[kind]; found && !manifest.IsBuiltIn(kind) {
		indexes = append(indexes, i)
	}
	for _, key := range g.findRequiredKeys(write) {
		if i, found := g.writeIndex[key]; found {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (g dependencyGraph) findRequiredKeys(write *changeset.Write) []manifest.Key {
	var keys []manifest.Key
	namespace := manifest.Key{Kind: "Namespace", Name: write.Key.Namespace}
	_, isRepaired := g.planner.repairs[namespace]
	if entry := g.planner.inventory[namespace]; entry != nil && (entry.UID == "" || isRepaired) {
		keys = append(keys, namespace)
	}
	switch kind := write.Key.GroupKind(); {
	case manifest.IsWorkload(kind):
		for _, key := range listReferencedKeys(write.Object, write.Key.Namespace) {
			keys = append(append(keys, key), g.rbacKeys[key]...)
		}
	case write.Key.IsSecret():
		keys = append(keys, listReferencedKeys(write.Object, write.Key.Namespace)...)
	case manifest.IsAdmission(kind) && g.planner.inventory[write.Key].UID == "":
		keys = g.findWebhookBackends(write.Object)
	}
	return keys
}

// findWebhookBackends lists the workloads and Services that may serve a new webhook. If it were installed without them,
// it could reject the writes that would fix them.
func (g dependencyGraph) findWebhookBackends(configuration *manifest.Object) []manifest.Key {
	var parsed admissionv1.ValidatingWebhookConfiguration
	if json.Unmarshal(configuration.Encode(manifest.EncodeOptions{}), &parsed) != nil {
		return nil
	}
	var keys []manifest.Key
	for _, write := range g.planner.writes {
		isBackendKind := write.Key.Group == "apps" || (write.Key.Group == "" && write.Key.Kind == "Service")
		if isBackendKind && slices.ContainsFunc(parsed.Webhooks, func(webhook admissionv1.ValidatingWebhook) bool {
			return webhook.ClientConfig.Service != nil && webhook.ClientConfig.Service.Namespace == write.Key.Namespace
		}) {
			keys = append(keys, write.Key)
		}
	}
	return keys
}
