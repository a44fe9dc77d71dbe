package validate

import (
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/version"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	baseversion "k8s.io/component-base/version"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	apiregistrationv1beta1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1beta1"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// KnownRelease is the release of Kubernetes whose types and lifecycle data are compiled in.
const KnownRelease = baseversion.DefaultKubeBinaryVersion

var builtInScheme = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, apiextensionsv1beta1.AddToScheme,
		apiregistrationv1.AddToScheme, apiregistrationv1beta1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
})

// lifecycle is the range of Kubernetes 1.x minor versions that serve a type. A minor version of 0 means no bound.
type lifecycle struct {
	introduced, removed int
	replacement         schema.GroupVersionKind
}

// getLifecycle returns the lifecycle of kind, from the APILifecycle methods that Kubernetes generates for its types.
func getLifecycle(kind schema.GroupVersionKind) (typeLifecycle lifecycle, known bool) {
	typed, err := builtInScheme().New(kind)
	if err != nil {
		return getDeletedTypeLifecycle(kind)
	}
	if t, ok := typed.(interface{ APILifecycleIntroduced() (int, int) }); ok {
		_, typeLifecycle.introduced = t.APILifecycleIntroduced()
	}
	if t, ok := typed.(interface{ APILifecycleRemoved() (int, int) }); ok {
		_, typeLifecycle.removed = t.APILifecycleRemoved()
	}
	if t, ok := typed.(interface {
		APILifecycleReplacement() schema.GroupVersionKind
	}); ok {
		typeLifecycle.replacement = t.APILifecycleReplacement()
	}
	return typeLifecycle, true
}

// getDeletedTypeLifecycle covers the types that bundles still use, but whose Go types Kubernetes has deleted.
func getDeletedTypeLifecycle(kind schema.GroupVersionKind) (lifecycle, bool) {
	autoscaler := schema.GroupVersionKind{Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"}
	typeLifecycle, ok := map[string]lifecycle{
		"extensions/v1beta1 PodSecurityPolicy":        {removed: 16},
		"policy/v1beta1 PodSecurityPolicy":            {removed: 25},
		"autoscaling/v2beta1 HorizontalPodAutoscaler": {removed: 25, replacement: autoscaler},
		"autoscaling/v2beta2 HorizontalPodAutoscaler": {removed: 26, replacement: autoscaler},
	}[kind.GroupVersion().String()+" "+kind.Kind]
	return typeLifecycle, ok
}

func (l lifecycle) isServedIn(minor int) bool {
	return l.introduced <= minor && (l.removed == 0 || minor < l.removed)
}

// validateServed returns a finding if o has a built-in API group and release does not serve its type.
func validateServed(o *manifest.Object, release *version.Version) []Finding {
	kind, minor := o.GroupVersionKind(), int(release.Minor())
	typeLifecycle, known := getLifecycle(kind)
	var reason string
	switch {
	case !known && builtInScheme().IsGroupRegistered(kind.Group) && minor <= int(version.MustParse(KnownRelease).Minor()):
		reason = "is not a type known to Kubernetes " + KnownRelease
	case typeLifecycle.isServedIn(minor):
		return nil
	case minor < typeLifecycle.introduced:
		reason = fmt.Sprintf("is not served before Kubernetes 1.%d", typeLifecycle.introduced)
	default:
		reason = fmt.Sprintf("was removed in Kubernetes 1.%d", typeLifecycle.removed)
	}
	return []Finding{newFinding(NotServed, o, "", fmt.Sprintf("%s %s %s; %s", kind.GroupVersion(), kind.Kind, reason, suggestReplacement(kind, minor)))}
}

// suggestReplacement names an API version of kind that Kubernetes 1.<minor> serves. It tries the declared replacements
// first, and then the most stable version in the same group.
func suggestReplacement(kind schema.GroupVersionKind, minor int) string {
	var candidates []schema.GroupVersionKind
	for current, _ := getLifecycle(kind); !current.replacement.Empty() && current.replacement != kind; current, _ = getLifecycle(kind) {
		kind = current.replacement
		candidates = append(candidates, kind)
	}
	for _, apiVersion := range []string{"v2", "v1", "v1beta3", "v1beta2", "v1beta1"} {
		candidates = append(candidates, kind.GroupKind().WithVersion(apiVersion))
	}
	for _, candidate := range candidates {
		if typeLifecycle, known := getLifecycle(candidate); known && typeLifecycle.isServedIn(minor) {
			return "use " + candidate.GroupVersion().String()
		}
	}
	return "nothing replaces it"
}
