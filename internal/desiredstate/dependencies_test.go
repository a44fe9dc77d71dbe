package desiredstate_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	expv1 "github.com/capi-resourceset/resourceset/exp/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/desiredstate"
)

// newSet returns a ResourceSet. Each dependency is "name" or "Kind/name".
func newSet(name string, dependencies ...string) addonsv1.Set {
	return withDependencies(&addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Name: name}}, dependencies)
}

func newGlobalSet(name string, dependencies ...string) addonsv1.Set {
	return withDependencies(&expv1.GlobalResourceSet{ObjectMeta: metav1.ObjectMeta{Name: name}}, dependencies)
}

func withDependencies(set addonsv1.Set, dependencies []string) addonsv1.Set {
	for _, text := range dependencies {
		dependency := addonsv1.Dependency{Name: text}
		if kind, name, hasKind := strings.Cut(text, "/"); hasKind {
			dependency = addonsv1.Dependency{Kind: kind, Name: name}
		}
		set.SetSpec().DependsOn = append(set.SetSpec().DependsOn, dependency)
	}
	return set
}

func TestValidateDependencies(t *testing.T) {
	type sets = []addonsv1.Set
	for name, tc := range map[string]struct {
		// The first of sets is validated.
		sets          sets
		expectedError string
	}{
		"no dependencies":                      {sets: sets{newSet("a")}},
		"a diamond":                            {sets: sets{newSet("a", "b", "c"), newSet("b", "d"), newSet("c", "d"), newSet("d")}},
		"the same name with another kind":      {sets: sets{newSet("a", "GlobalResourceSet/a"), newGlobalSet("a")}},
		"a cycle among other sets":             {sets: sets{newSet("a", "b"), newSet("b", "c"), newSet("c", "b")}},
		"a missing transitive dependency":      {sets: sets{newSet("a", "b"), newSet("b", "c")}},
		"the kind defaults to that of the set": {sets{newGlobalSet("a", "b"), newSet("b")}, "the set depends on GlobalResourceSet/b, which does not exist"},
		"two missing dependencies": {
			sets{newSet("a", "b", "c")}, "the set depends on ResourceSet/b, which does not exist, and on ResourceSet/c, which does not exist",
		},
		"a dependency on itself": {sets{newSet("a", "a")}, "dependsOn has a cycle: ResourceSet/a -> ResourceSet/a"},
		"a cycle through the second dependency": {
			sets{newSet("a", "d", "b"), newSet("b", "d", "c"), newSet("c", "a"), newSet("d")},
			"dependsOn has a cycle: ResourceSet/a -> ResourceSet/b -> ResourceSet/c -> ResourceSet/a",
		},
		"a cycle across kinds": {
			sets{newSet("a", "GlobalResourceSet/b"), newGlobalSet("b", "ResourceSet/a")},
			"dependsOn has a cycle: ResourceSet/a -> GlobalResourceSet/b -> ResourceSet/a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := NewWithT(t), desiredstate.ValidateDependencies(tc.sets[0], tc.sets)
			if tc.expectedError == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError(tc.expectedError))
			}
		})
	}
}
