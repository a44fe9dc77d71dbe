package merge

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// atomicDefaults has the common defaults inside atomic values of built-in kinds. Any other one costs a dry run.
var atomicDefaults = manifest.Tree{
	"apiGroup": rbacv1.GroupName, "apiVersion": "v1", "divisor": "0", "expirationSeconds": int64(3600), "kind": "PersistentVolumeClaim",
	protocolKey: defaultProtocol, "scope": "*", "status": manifest.Tree{"phase": "Pending"}, "volumeMode": "Filesystem",
}

func (n *node) isKnownDefault() bool {
	defaultValue, found := atomicDefaults[n.token]
	return n.live == nil || (found && areEqual(defaultValue, n.live))
}

// CanHaveStaleDefaults reports whether HasStaleDefaults can be true for object.
func CanHaveStaleDefaults(object *manifest.Object) bool {
	return object.Key.Group == appsv1.GroupName || slices.Contains([]string{"CronJob.batch", "NetworkPolicy.networking.k8s.io"}, object.Key.GroupKind().String())
}

// HasStaleDefaults reports whether the live object has a default that the server derived from an earlier manifest, and
// would not derive from this one. The server keeps such a value without an error.
func (p *Pair) HasStaleDefaults() bool {
	spec := p.newRoot().getField("spec")
	candidates := []*node{spec.getField("updateStrategy").getField("rollingUpdate"), spec.getField("policyTypes")}
	if jobTemplate := spec.getField("jobTemplate"); jobTemplate.inLive {
		spec = jobTemplate.getField("spec")
	}
	pod := spec.getField("template").getField("spec")
	candidates = append(candidates, pod.getField("serviceAccountName"))
	for _, volume := range pod.getField("volumes").listItems() {
		candidates = append(candidates, volume.listChildren()...)
	}
	for _, containers := range []*node{pod.getField("initContainers"), pod.getField("containers")} {
		for _, container := range containers.listItems() {
			candidates = append(candidates, container.getField("imagePullPolicy"))
		}
	}
	return slices.ContainsFunc(candidates, (*node).isStaleDefault)
}

func (n *node) isStaleDefault() bool {
	if n.inManifest || !n.inLive || n.isIgnored || !n.parent.inManifest || !CanHaveStaleDefaults(n.pair.object) {
		return false
	}
	siblings := asTree(n.parent.desired)
	switch {
	case n.isField("rollingUpdate"):
		return siblings["type"] == string(appsv1.OnDeleteDaemonSetStrategyType)
	case n.parent.isItem() && n.parent.parent.isField("volumes"):
		// A volume has one source. The errors for a StatefulSet have other indexes, and older servers report none.
		return len(siblings) > 1
	case n.pair.policy.FirstWrite:
		// Adopting an object must not restart its pods.
		return false
	case n.isField("policyTypes"):
		hasEgress := slices.Contains(asList(n.live), any(string(networkingv1.PolicyTypeEgress)))
		return len(n.owners) == 0 && hasEgress != (len(asList(siblings["egress"])) > 0) && !n.parent.getField("egress").isForeign()
	case n.isField("imagePullPolicy"):
		image, _ := siblings["image"].(string)
		return len(n.owners) == 0 && image != "" && !n.parent.getField("image").isForeign() && n.live != getDefaultPullPolicy(image)
	case n.isField("serviceAccountName"), n.isField("serviceAccount"):
		return n.isStaleServiceAccount()
	}
	return false
}

// isForeign reports whether n will have a value that is not the manifest's.
func (n *node) isForeign() bool {
	if n.isIgnored || n.inManifest || !n.inLive {
		return n.isIgnored
	}
	_, isKept := n.prune()
	return isKept
}

// isStaleServiceAccount handles serviceAccountName and its deprecated alias, each of which defaults to the other.
func (n *node) isStaleServiceAccount() bool {
	name, alias := n.parent.getField("serviceAccountName"), n.parent.getField("serviceAccount")
	switch {
	case name.isIgnored || alias.isIgnored || name.inManifest:
		return false
	case alias.inManifest:
		return !areEqual(alias.desired, name.live)
	}
	wasApplied := name.hasOwner((*entry).isApplied) || alias.hasOwner((*entry).isApplied)
	return len(name.owners)+len(alias.owners) == 0 || (wasApplied && !name.hasOwner((*entry).isRetained) && !alias.hasOwner((*entry).isRetained))
}

func getDefaultPullPolicy(image string) string {
	reference, _, hasDigest := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(reference[strings.LastIndex(reference, "/")+1:], ":")
	if tag == "latest" || (tag == "" && !hasDigest) {
		return string(corev1.PullAlways)
	}
	return string(corev1.PullIfNotPresent)
}

// DefaultsProbe distinguishes defaults from chosen values in a map that the manifest drops. An installer that does not
// use server-side apply owns both.
type DefaultsProbe struct {
	pair      *Pair
	leftovers []*node
}

// NewDefaultsProbe returns nil if no dropped map has a field that only an installer's update owns.
func (p *Pair) NewDefaultsProbe() *DefaultsProbe {
	probe := &DefaultsProbe{pair: p}
	if probe.collectLeftovers(p.newRoot()); len(probe.leftovers) == 0 {
		return nil
	}
	return probe
}

func (d *DefaultsProbe) collectLeftovers(n *node) {
	isOtherThanUpdate := func(e *entry) bool { return e.role != roleInstaller || e.IsApply }
	switch isDropped := !n.inManifest; {
	case n.isIgnored, !n.inLive, isDropped && n.isItem(), n.isField("labels"), n.isField("annotations"):
	case isDropped && !n.hasOwner(isOtherThanUpdate):
		if len(n.owners) > 0 && !n.parent.inManifest {
			d.leftovers = append(d.leftovers, n)
		}
	case n.isContainer() && !n.isAtomic() && (!isDropped || n.hasOwner((*entry).isApplied)):
		for _, child := range n.listChildren() {
			d.collectLeftovers(child)
		}
	}
}

// BuildRequest returns the live object without the fields in question. A dry run of it restores the defaults.
func (d *DefaultsProbe) BuildRequest() manifest.Tree { return d.pair.removeFromLive(d.leftovers...) }

// RecordResponse makes Merge remove the fields that have the same value in response, the result of that dry run.
func (d *DefaultsProbe) RecordResponse(response manifest.Tree) {
	defaults, responsePaths := &fieldpath.Set{}, newPathResolver(response)
	var markDefault func(*node)
	markDefault = func(n *node) {
		defaults.Insert(n.buildPath())
		if n.isContainer() && !n.isAtomic() {
			for _, child := range n.listChildren() {
				markDefault(child)
			}
		}
	}
	for _, n := range d.leftovers {
		if restored, found := responsePaths.lookUp(n.buildPath()); found && areEqual(restored, n.live) {
			markDefault(n)
		}
	}
	d.pair.entries = append(slices.Clip(d.pair.entries), &entry{fields: defaults, role: roleApplied})
}
