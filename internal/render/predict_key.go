package render

import (
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// PredictKey returns the key that o will have in a cluster, or o.Key if the scope of its kind is unknown without discovery.
func PredictKey(o *manifest.Object, defaultNamespace string) manifest.Key {
	if namespaced, known := lookupBuiltInScope(o); known {
		return o.Key.WithDefaultNamespace(namespaced, defaultNamespace)
	}
	return o.Key
}

// lookupBuiltInScope returns the scope of o from kyaml's schema, which has only long-established built-in kinds.
func lookupBuiltInScope(o *manifest.Object) (namespaced, known bool) {
	return openapi.IsNamespaceScoped(kyaml.TypeMeta{APIVersion: o.GroupVersionKind().GroupVersion().String(), Kind: o.Key.Kind})
}
