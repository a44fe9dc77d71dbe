package e2e_test

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

type setSpec = addonsv1.ResourceSetSpec

var applyOnceSpec = setSpec{Strategy: addonsv1.ApplyOnce}

var pruneAndDeleteSpec = setSpec{Prune: true, DeletionPolicy: addonsv1.DeletionDelete}

func newSelector(key, value string) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func withVariables(base setSpec, variables ...addonsv1.Variable) setSpec {
	base.Variables = variables
	return base
}

var (
	clusterNameVariable = addonsv1.Variable{Name: "CLUSTER", Expression: "cluster.metadata.name"}
	podCIDRVariable     = addonsv1.Variable{Name: "CIDR", Expression: "cluster.spec.clusterNetwork.pods.cidrBlocks[0]"}
)

func newSecretVariable(name, secret, key string) addonsv1.Variable {
	return addonsv1.Variable{Name: name, SecretKeyRef: &addonsv1.KeyReference{Name: secret, Key: key}}
}
