package source

import (
	"testing"

	. "github.com/onsi/gomega"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

func TestMayRead(t *testing.T) {
	const configMap, secret = addonsv1.ConfigMapKind, addonsv1.SecretKind
	set := &addonsv1.ResourceSet{}
	set.Namespace = "team-a"
	set.Spec.Resources = []addonsv1.Source{{Kind: configMap, Name: "cni"}, {Kind: secret, Name: "${CLUSTER_NAME}-cloud"}}
	set.Spec.Variables = []addonsv1.Variable{
		{Name: "LITERAL", Value: new("literal")},
		{Name: "REGION", ConfigMapKeyRef: &addonsv1.KeyReference{Name: "settings"}},
		{Name: "TOKEN", SecretKeyRef: &addonsv1.KeyReference{Name: "token-${REGION}"}},
	}
	for id, expected := range map[ID]bool{
		{configMap, "team-a", "cni"}:      true,
		{configMap, "team-a", "cni-v2"}:   false,
		{configMap, "team-b", "cni"}:      false,
		{secret, "team-a", "cni"}:         false,
		{secret, "team-a", "prod-cloud"}:  true,
		{secret, "team-a", "prod-cloud2"}: false,
		{configMap, "team-a", "settings"}: true,
		{secret, "team-a", "settings"}:    false,
		{secret, "team-a", "token-eu"}:    true,
		{configMap, "team-a", "token-eu"}: false,
		{configMap, "team-a", "literal"}:  false,
	} {
		NewWithT(t).Expect(MayRead(set, id)).To(Equal(expected), "%s in %s", id, id.Namespace)
	}
}
