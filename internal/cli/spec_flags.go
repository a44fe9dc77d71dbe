package cli

import (
	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// specFlags are the flags that correspond to fields of a set's spec. Only flags on the command line change the spec.
type specFlags struct {
	cmd     *cobra.Command
	setters map[string]func(*addonsv1.ResourceSetSpec) error
}

// addPolicyFlags adds the flags that both apply and create have.
func addPolicyFlags(cmd *cobra.Command) *specFlags {
	f := &specFlags{cmd: cmd, setters: map[string]func(*addonsv1.ResourceSetSpec) error{}}
	f.addBoolField("prune", "Delete objects that are removed from the manifests",
		func(spec *addonsv1.ResourceSetSpec) *bool { return &spec.Prune })
	f.addBoolField("root-owner", "Create a root owner for all objects, so that deleting the owner uninstalls them",
		func(spec *addonsv1.ResourceSetSpec) *bool { return &spec.RootOwner })
	addEnumField(f, "unknown-fields", "Set the policy for fields that are not in the cluster's schema (default Reject)",
		func(spec *addonsv1.ResourceSetSpec) *addonsv1.UnknownFieldPolicy { return &spec.UnknownFields },
		addonsv1.UnknownFieldsReject, addonsv1.UnknownFieldsDrop)
	addEnumField(f, "on-immutable-change", "Set the policy for a change to an immutable field (default Fail)",
		func(spec *addonsv1.ResourceSetSpec) *addonsv1.ImmutablePolicy { return &spec.OnImmutableChange },
		addonsv1.ImmutableFail, addonsv1.ImmutableRecreate)
	addEnumField(f, "adoption", "Set whether objects that already exist may be deleted like those that the set creates (default Share)",
		func(spec *addonsv1.ResourceSetSpec) *addonsv1.AdoptionPolicy { return &spec.Adoption }, addonsv1.AdoptionShare, addonsv1.AdoptionOwn)
	return f
}

// addSetSpecFlags adds the policy flags and the flags that only create has.
func addSetSpecFlags(cmd *cobra.Command) *specFlags {
	f := addPolicyFlags(cmd)
	addEnumField(f, "strategy", "Set whether later changes to the sources are applied (default Reconcile)",
		func(spec *addonsv1.ResourceSetSpec) *addonsv1.Strategy { return &spec.Strategy }, addonsv1.Reconcile, addonsv1.ApplyOnce)
	addEnumField(f, "drift", "Set the policy for objects that drift from the desired state (default Repair)",
		func(spec *addonsv1.ResourceSetSpec) *addonsv1.DriftPolicy { return &spec.Drift },
		addonsv1.DriftRepair, addonsv1.DriftReport, addonsv1.DriftIgnore)
	addEnumField(f, "deletion-policy", "Set the policy for applied objects when a cluster is deselected or the set is deleted (default Orphan)",
		func(spec *addonsv1.ResourceSetSpec) *addonsv1.DeletionPolicy { return &spec.DeletionPolicy },
		addonsv1.DeletionOrphan, addonsv1.DeletionDelete)
	f.addSelectionFlags()
	namespace := cmd.Flags().String("default-namespace", "", "Apply objects without a namespace to this namespace in workload clusters (default \"default\")")
	f.setters["default-namespace"] = func(spec *addonsv1.ResourceSetSpec) error {
		spec.DefaultNamespace = *namespace
		if len(validation.IsDNS1123Label(*namespace)) > 0 {
			return errors.Errorf("%q is not a valid namespace", *namespace)
		}
		return nil
	}
	return f
}

func (f *specFlags) addSelectionFlags() {
	selector := f.cmd.Flags().StringP("selector", "l", "", "Select the target Clusters with this label selector, such as cni=calico,ring!=canary")
	all := f.cmd.Flags().Bool("all-clusters", false, "Select every Cluster in the namespace")
	f.cmd.MarkFlagsMutuallyExclusive("selector", "all-clusters")
	f.setters["selector"] = func(spec *addonsv1.ResourceSetSpec) (err error) {
		spec.AllClusters = false
		spec.ClusterSelector, err = parseSelector(*selector)
		return err
	}
	f.setters["all-clusters"] = func(spec *addonsv1.ResourceSetSpec) error {
		spec.AllClusters = *all
		if *all {
			spec.ClusterSelector = metav1.LabelSelector{}
		}
		return nil
	}
}

func (f *specFlags) addBoolField(name, usage string, field func(*addonsv1.ResourceSetSpec) *bool) {
	value := f.cmd.Flags().Bool(name, false, usage)
	f.setters[name] = func(spec *addonsv1.ResourceSetSpec) error {
		*field(spec) = *value
		return nil
	}
}

func addEnumField[T ~string](f *specFlags, name, usage string, field func(*addonsv1.ResourceSetSpec) *T, values ...T) {
	var allowed []string
	for _, value := range values {
		allowed = append(allowed, string(value))
	}
	flag := addEnumFlag(f.cmd, name, "", usage, allowed...)
	f.setters[name] = func(spec *addonsv1.ResourceSetSpec) error {
		*field(spec) = T(flag.value)
		return nil
	}
}

func (f *specFlags) applyTo(spec *addonsv1.ResourceSetSpec) (err error) {
	f.cmd.Flags().Visit(func(flag *pflag.Flag) {
		if setter := f.setters[flag.Name]; setter != nil && err == nil {
			err = errors.Wrap(setter(spec), "--"+flag.Name)
		}
	})
	return err
}

// parseSelector parses kubectl's label selector syntax.
// metav1.ParseToLabelSelector is not used, because it does not support != and drops a repeated key.
func parseSelector(text string) (metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	var selector metav1.LabelSelector
	operators := map[selection.Operator]metav1.LabelSelectorOperator{
		selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn, selection.In: metav1.LabelSelectorOpIn,
		selection.NotEquals: metav1.LabelSelectorOpNotIn, selection.NotIn: metav1.LabelSelectorOpNotIn,
		selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
	}
	for _, r := range requirements {
		operator, values := operators[r.Operator()], r.Values().List()
		_, repeated := selector.MatchLabels[r.Key()]
		switch {
		case operator == "":
			return selector, errors.Errorf("%q: a label selector cannot compare numbers", r.String())
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !repeated:
			selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{r.Key(): values[0]})
		default:
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: values})
		}
	}
	return selector, errors.WithStack(err)
}
