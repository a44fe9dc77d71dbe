package management

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
)

var (
	prodLabels      = map[string]string{"env": "prod"}
	invalidSelector = metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "env", Operator: "Invalid"}}}
)

func newProdCluster() *clusterv1.Cluster {
	return &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"env": "prod"}}}
}

// newMovedBinding returns a binding that has an inventory and no status.
func newMovedBinding() *addonsv1.ResourceSetBinding {
	binding := newBindingVersion(testKey, "a", 1)
	binding.Spec.Objects = make([]addonsv1.AppliedObject, 1)
	return binding
}

func TestEvaluateSelection(t *testing.T) {
	type change func(set *addonsv1.ResourceSet, cluster *clusterv1.Cluster)
	paused, moved := map[string]string{clusterv1.PausedAnnotation: ""}, map[string]string{deleteForMoveAnnotation: ""}
	var (
		deselect            change = func(_ *addonsv1.ResourceSet, c *clusterv1.Cluster) { c.Labels["env"] = "dev" }
		invalidateSelector  change = func(s *addonsv1.ResourceSet, _ *clusterv1.Cluster) { s.Spec.ClusterSelector = invalidSelector }
		deleteSet           change = func(s *addonsv1.ResourceSet, _ *clusterv1.Cluster) { s.DeletionTimestamp = new(metav1.Now()) }
		deleteCluster       change = func(_ *addonsv1.ResourceSet, c *clusterv1.Cluster) { c.DeletionTimestamp = new(metav1.Now()) }
		pauseSet            change = func(s *addonsv1.ResourceSet, _ *clusterv1.Cluster) { s.Annotations = paused }
		pauseCluster        change = func(_ *addonsv1.ResourceSet, c *clusterv1.Cluster) { c.Annotations = paused }
		setSpecPausedTrue   change = func(_ *addonsv1.ResourceSet, c *clusterv1.Cluster) { c.Spec.Paused = new(true) }
		setSpecPausedFalse  change = func(_ *addonsv1.ResourceSet, c *clusterv1.Cluster) { c.Spec.Paused = new(false) }
		moveSet             change = func(s *addonsv1.ResourceSet, _ *clusterv1.Cluster) { s.Annotations = moved }
		moveCluster         change = func(_ *addonsv1.ResourceSet, c *clusterv1.Cluster) { c.Annotations = moved }
		assignSetToBlue     change = func(s *addonsv1.ResourceSet, _ *clusterv1.Cluster) { s.Labels[clusterv1.WatchLabel] = "blue" }
		assignClusterToBlue change = func(_ *addonsv1.ResourceSet, c *clusterv1.Cluster) { c.Labels[clusterv1.WatchLabel] = "blue" }
	)
	const clusterPausedMessage = "the Cluster is paused"
	for name, c := range map[string]struct {
		changes       []change
		watchFilter   string
		expected      SelectionState
		pausedMessage string
	}{
		"matching labels":                      {expected: Selected},
		"other labels":                         {changes: []change{deselect}, expected: Deselected},
		"an invalid selector":                  {changes: []change{invalidateSelector}, expected: SelectionUnknown},
		"a deleted set":                        {changes: []change{deleteSet}, expected: Deselected},
		"a deleted set with invalid selector":  {changes: []change{deleteSet, invalidateSelector}, expected: Deselected},
		"a deleted Cluster":                    {changes: []change{deleteCluster}, expected: ClusterDeleting},
		"a deleted Cluster and a deleted set":  {changes: []change{deleteCluster, deleteSet}, expected: ClusterDeleting},
		"a paused set":                         {changes: []change{pauseSet}, expected: Selected, pausedMessage: SetPausedMessage},
		"a paused set that is deleted":         {changes: []change{pauseSet, deleteSet}, expected: Deselected, pausedMessage: SetPausedMessage},
		"a Cluster with the paused annotation": {changes: []change{pauseCluster}, expected: Selected, pausedMessage: clusterPausedMessage},
		"a Cluster with spec.paused true":      {changes: []change{setSpecPausedTrue}, expected: Selected, pausedMessage: clusterPausedMessage},
		"a Cluster with spec.paused false":     {changes: []change{setSpecPausedFalse}, expected: Selected},
		"a set that a move deletes":            {changes: []change{moveSet, deleteSet}, expected: SelectionUnknown},
		"a Cluster that a move deletes":        {changes: []change{moveCluster, deleteCluster}, expected: SelectionUnknown},
		"both in this shard":                   {changes: []change{assignSetToBlue, assignClusterToBlue}, watchFilter: "blue", expected: Selected},
		"both in another shard":                {changes: []change{assignSetToBlue, assignClusterToBlue}, watchFilter: "red", expected: SelectionUnknown},
		"only the set in this shard":           {changes: []change{assignSetToBlue}, watchFilter: "blue", expected: SelectionUnknown},
		"only the Cluster in this shard":       {changes: []change{assignClusterToBlue}, watchFilter: "blue", expected: SelectionUnknown},
		"shard labels without a watch filter":  {changes: []change{assignSetToBlue, assignClusterToBlue}, expected: Selected},
	} {
		t.Run(name, func(t *testing.T) {
			set, cluster := &addonsv1.ResourceSet{}, newProdCluster()
			set.Labels, set.Spec.ClusterSelector.MatchLabels = map[string]string{}, prodLabels
			for _, apply := range c.changes {
				apply(set, cluster)
			}
			NewWithT(t).Expect(Reader{WatchFilter: c.watchFilter}.EvaluateSelection(t.Context(), testKey, set, cluster)).To(Equal(
				SetCluster{Key: testKey, Set: set, Cluster: cluster, Selection: c.expected, PausedMessage: c.pausedMessage}))
		})
	}
}

func TestSelectionIsUnknownWithoutSetOrCluster(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Reader{}.EvaluateSelection(t.Context(), testKey, nil, newProdCluster())).To(HaveField("Selection", SelectionUnknown))
	g.Expect(Reader{}.EvaluateSelection(t.Context(), testKey, &addonsv1.ResourceSet{}, nil)).To(HaveField("Selection", SelectionUnknown))
}

// namespaceReader responds to each Get with labels and err.
type namespaceReader struct {
	client.Reader
	labels map[string]string
	err    error
}

func (r namespaceReader) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	object.SetLabels(r.labels)
	return r.err
}

func TestEvaluateSelectionWithNamespaceSelector(t *testing.T) {
	selector := metav1.LabelSelector{MatchLabels: prodLabels}
	for name, c := range map[string]struct {
		selector             metav1.LabelSelector
		namespace            namespaceReader
		isMoved, expectError bool
		expected             SelectionState
	}{
		"matching labels":               {selector: selector, namespace: namespaceReader{labels: prodLabels}, expected: Selected},
		"no labels":                     {selector: selector, expected: Deselected},
		"no labels after a move":        {selector: selector, isMoved: true, expected: SelectionUnknown},
		"an invalid selector":           {selector: invalidSelector, expected: SelectionUnknown},
		"an uncached Namespace":         {selector: selector, namespace: namespaceReader{err: apierrors.NewNotFound(schema.GroupResource{}, "")}, expected: SelectionUnknown},
		"a failed read":                 {selector: selector, namespace: namespaceReader{err: errors.New("timeout")}, expectError: true, expected: SelectionUnknown},
		"no read for an empty selector": {namespace: namespaceReader{err: errors.New("forbidden")}, expected: Selected},
	} {
		t.Run(name, func(t *testing.T) {
			g, reader := NewWithT(t), Reader{Client: c.namespace, Bindings: NewBindingCache()}
			if c.isMoved {
				reader.Bindings.Observe(newMovedBinding())
			}
			set := &expv1.GlobalResourceSet{Spec: expv1.GlobalResourceSetSpec{NamespaceSelector: c.selector}}
			target, err := reader.EvaluateSelection(t.Context(), testKey, set, newProdCluster())
			g.Expect(err != nil).To(Equal(c.expectError), "error: %v", err)
			g.Expect(target.Selection).To(Equal(c.expected))
			hasReason := target.UnknownReason != ""
			g.Expect(hasReason).To(Equal(c.isMoved))
		})
	}
}

func TestNamespaceMismatchDoesNotDeselectMovedBinding(t *testing.T) {
	reconciled := newMovedBinding()
	reconciled.Status.Observed = "digest"
	for name, c := range map[string]struct {
		namespaceLabels labels.Set
		binding         *addonsv1.ResourceSetBinding
		expected        SelectionState
	}{
		"a moved binding":                      {binding: newMovedBinding(), expected: SelectionUnknown},
		"a moved binding with restored labels": {binding: newMovedBinding(), namespaceLabels: prodLabels, expected: Selected},
		"a reconciled binding":                 {binding: reconciled, expected: Deselected},
		"a binding without an inventory":       {binding: newBindingVersion(testKey, "a", 1), expected: Deselected},
		"no binding":                           {expected: Deselected},
	} {
		g := NewWithT(t)
		state, unknownReason := matchNamespace(labels.SelectorFromSet(prodLabels), c.namespaceLabels, c.binding)
		g.Expect(state).To(Equal(c.expected), name)
		hasReason := unknownReason != ""
		g.Expect(hasReason).To(Equal(c.expected == SelectionUnknown), name)
	}
}

func TestOnlyDeselectionWithDeletePolicyUninstalls(t *testing.T) {
	for _, state := range []SelectionState{SelectionUnknown, Selected, Deselected, ClusterDeleting} {
		for _, policy := range []addonsv1.DeletionPolicy{"", addonsv1.DeletionOrphan, addonsv1.DeletionDelete} {
			target := SetCluster{Selection: state, Set: &addonsv1.ResourceSet{Spec: addonsv1.ResourceSetSpec{DeletionPolicy: policy}}}
			NewWithT(t).Expect(target.ShouldUninstall()).To(Equal(state == Deselected && policy == addonsv1.DeletionDelete), "state %d, policy %q", state, policy)
		}
	}
}
