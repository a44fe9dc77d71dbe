package e2e_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/framework"
)

// buildPasswordSecret returns the manifest of the Secret called login, as a record hashes it.
func buildPasswordSecret(password string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\ntype: Opaque\ndata: {password: %s}\n",
		base64.StdEncoding.EncodeToString([]byte(password)))
}

// passwordDelivery is a way in which a set can deliver a password to a cluster.
type passwordDelivery struct {
	// apply stores password in the namespace of f, and returns the content of a set that delivers it.
	apply func(f *fixture, password string) addonsv1.Content
	// buildManifest returns the resulting object.
	buildManifest func(password string) string
	// buildInputs returns what the set reads, in the order in which a revision hashes it.
	buildInputs func(password string) []revisionInput
}

// revisionInput is a ConfigMap or Secret with one key.
type revisionInput struct {
	reference  string
	secretType corev1.SecretType
	key, value string
}

// computeUnkeyedDigests returns the digests that could confirm a guess of password, by where they are stored. It uses only what
// a reader of the set and its binding knows, and does not use the product's code.
func computeUnkeyedDigests(set *testSet, c *testCluster, delivery passwordDelivery, password string) map[string]string {
	spec, binding := set.getLatest().Spec, set.getBinding(c)
	objectHash, sourceHash := framework.ComputeUnkeyedHashes(must(framework.DecodeManifests([]byte(delivery.buildManifest(password))))[0])

	source := &spec.Resources[0]
	if source.CopyTo == nil {
		source.Strategy = spec.Strategy
	}
	revisionText := string(must(json.Marshal(spec.Content))) + "\n"
	for _, input := range delivery.buildInputs(password) {
		inputText := fmt.Sprintf("%q %q [] %q %d %s", input.reference, input.secretType, input.key, len(input.value), input.value)
		revisionText += input.reference + " sha256:" + framework.ComputeSHA256(inputText) + "\n"
	}

	hasRollout := spec.Rollout != nil
	spec.Content, spec.ClusterSelector, spec.Rollout = addonsv1.Content{}, metav1.LabelSelector{}, nil
	observedText := fmt.Sprintf("%s\n%s %s %t false { } <nil>\n%s/%s sha256:%s <nil>\n",
		must(json.Marshal(spec)), c.object.UID, binding.Spec.Revision, hasRollout, source.Kind, source.Name, sourceHash)
	return map[string]string{
		"object": objectHash, "source": sourceHash,
		"revision": framework.ComputeSHA256(revisionText)[:12], "observed": framework.ComputeSHA256(observedText)[:16],
	}
}

// readPublishedDigests returns the digests in the set and its binding, and those in the inventory ConfigMap.
func readPublishedDigests(set *testSet, c *testCluster) (inManagement, inWorkload []string) {
	GinkgoHelper()
	inManagement = framework.FindDigests(string(must(json.Marshal(set.getLatest()))) + string(must(json.Marshal(set.getBinding(c)))))
	inventory := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.getOwnSystemNamespace(), Name: set.object.Reference().FieldManager()}}
	return inManagement, framework.FindDigests(must(framework.FormatInventory(getLatest(c.server, inventory))))
}

var _ = Describe("Digests of secret content", func() {
	const password = "hunter2"
	newContent := func(source addonsv1.Source, variables ...addonsv1.Variable) addonsv1.Content {
		return addonsv1.Content{Resources: []addonsv1.Source{source}, Variables: variables}
	}
	inConfigMapSource := func(buildManifest func(string) string) passwordDelivery {
		return passwordDelivery{
			apply: func(f *fixture, password string) addonsv1.Content {
				return newContent(f.applySource("login", buildManifest(password)))
			},
			buildManifest: buildManifest,
			buildInputs: func(password string) []revisionInput {
				return []revisionInput{{"ConfigMap/login", "", "manifests.yaml", buildManifest(password)}}
			},
		}
	}
	buildPasswordConfigMap := func(password string) string { return buildConfigMap("login", password) }
	secretSource := passwordDelivery{
		apply: func(f *fixture, password string) addonsv1.Content {
			return newContent(f.applySecretSource("login", buildPasswordSecret(password)))
		},
		buildManifest: buildPasswordSecret,
		buildInputs: func(password string) []revisionInput {
			return []revisionInput{{"Secret/login", addonsv1.SecretType, "manifests.yaml", buildPasswordSecret(password)}}
		},
	}
	secretVariable := passwordDelivery{
		apply: func(f *fixture, password string) addonsv1.Content {
			f.applyOptedInSecret("login", corev1.SecretTypeOpaque, map[string]string{"password": password})
			return newContent(f.applySource("login", buildPasswordConfigMap("${PASSWORD}")), newSecretVariable("PASSWORD", "login", "password"))
		},
		buildManifest: buildPasswordConfigMap,
		buildInputs: func(password string) []revisionInput {
			return []revisionInput{
				{"ConfigMap/login", "", "manifests.yaml", buildPasswordConfigMap("${PASSWORD}")},
				{"Secret/login", corev1.SecretTypeOpaque, "password", password},
			}
		},
	}
	copiedSecret := passwordDelivery{
		apply: func(f *fixture, password string) addonsv1.Content {
			f.applyOptedInSecret("login", corev1.SecretTypeOpaque, map[string]string{"password": password})
			return newContent(addonsv1.Source{Kind: addonsv1.SecretKind, Name: "login", CopyTo: &addonsv1.CopyTarget{}})
		},
		buildManifest: buildPasswordSecret,
		buildInputs: func(password string) []revisionInput {
			return []revisionInput{{"Secret/login", corev1.SecretTypeOpaque, "password", password}}
		},
	}

	// createDeliveringSet creates a namespace with a cluster on server, and a set that delivers password to its targetNamespace.
	createDeliveringSet := func(server *framework.Server, targetNamespace string, delivery passwordDelivery, rollout *addonsv1.Rollout) (*testSet, *testCluster) {
		f := newFixture()
		c := f.createCluster("a", server, withOwnIdentity)
		spec := setSpec{Content: delivery.apply(f, password), Rollout: rollout}
		if spec.DefaultNamespace = targetNamespace; targetNamespace != "" {
			c.applyManifests(buildNamespace(targetNamespace))
		}
		return f.createSet("login", spec, spec.Resources...), c
	}
	waitUntilPublished := func(set *testSet) {
		GinkgoHelper()
		Eventually(set.getLatest).Should(Satisfy(func(latest *addonsv1.ResourceSet) bool {
			return latest.Spec.Rollout == nil || (latest.Status.Rollout != nil && latest.Status.Rollout.LastGood == latest.Status.Revision)
		}))
		set.waitUntilApplied()
	}

	for description, rollout := range map[string]*addonsv1.Rollout{"without rollout": nil, "with rollout": {}} {
		It("can be computed like those of public content, which shows that the formulas of these specs are right, "+description, func() {
			delivery := inConfigMapSource(buildPasswordConfigMap)
			set, c := createDeliveringSet(apiOnlyServer1, "", delivery, rollout)
			waitUntilPublished(set)
			inManagement, _ := readPublishedDigests(set, c)
			for field, digest := range computeUnkeyedDigests(set, c, delivery, password) {
				Expect(inManagement).To(ContainElement(digest), field)
			}
			Expect(c.link.Requests().WithPath("/secrets")).To(BeEmpty())
			Expect(c.hasObject(buildDigestKeySecret(c))).To(BeFalse())
		})

		DescribeTable("cannot confirm a guess, "+description, func(delivery passwordDelivery) {
			set, c := createDeliveringSet(apiOnlyServer1, "", delivery, rollout)
			otherSet, otherCluster := createDeliveringSet(apiOnlyServer2, set.fixture.namespace, delivery, rollout)
			waitUntilPublished(set)
			waitUntilPublished(otherSet)
			inManagement, inWorkload := readPublishedDigests(set, c)
			otherInManagement, otherInWorkload := readPublishedDigests(otherSet, otherCluster)
			guesses, revision := computeUnkeyedDigests(set, c, delivery, password), set.getLatest().Status.Revision
			if !slices.ContainsFunc(delivery.buildInputs(password), func(input revisionInput) bool { return input.secretType != "" }) {
				// The password is in a ConfigMap next to the set, so these two disclose nothing in that namespace.
				inManagement = slices.DeleteFunc(inManagement, func(digest string) bool { return digest == revision || digest == guesses["observed"] })
			}
			published := slices.Concat(inManagement, inWorkload)
			var confirmedFields []string
			for field, digest := range guesses {
				if slices.Contains(published, digest) {
					confirmedFields = append(confirmedFields, field)
				}
			}
			Expect(confirmedFields).To(BeEmpty())

			By("changing the password, to find every digest that depends on it")
			delivery.apply(set.fixture, "changed")
			Eventually(set.getLatest).ShouldNot(HaveField("Status.Revision", revision))
			waitUntilPublished(set)
			changed := delivery.buildManifest("changed")
			Expect(c.getObject(changed).Object["data"]).To(Equal(c.parseManifest(changed).Object["data"]))
			unchanged := slices.Concat(readPublishedDigests(set, c))
			contentDigests := slices.DeleteFunc(published, func(digest string) bool { return slices.Contains(unchanged, digest) })
			Expect(contentDigests).NotTo(BeEmpty())
			Expect(slices.Concat(otherInManagement, otherInWorkload)).NotTo(ContainElement(BeElementOf(contentDigests)))
		},
			Entry("for a Secret source", secretSource), Entry("for a Secret manifest in a ConfigMap source", inConfigMapSource(buildPasswordSecret)),
			Entry("for a secretKeyRef", secretVariable), Entry("for copyTo", copiedSecret),
		)
	}

	Describe("on one cluster", func() {
		var (
			f *fixture
			c *testCluster
		)
		BeforeEach(func() {
			f = newFixture()
			c = f.createCluster("a", apiOnlyServer1, withOwnIdentity)
		})
		login := buildPasswordSecret(password)

		It("let two sets share a Secret and detect a conflict, with a key that the last uninstall deletes", func() {
			first := f.createSet("first", pruneAndDeleteSpec, f.applySecretSource("first", login)).waitUntilApplied()
			second := f.createSet("second", pruneAndDeleteSpec, f.applySecretSource("second", login)).waitUntilApplied()
			objectHash, sourceHash := framework.ComputeUnkeyedHashes(must(framework.DecodeManifests([]byte(login)))[0])
			for _, set := range []*testSet{first, second} {
				Expect(slices.Concat(readPublishedDigests(set, c))).NotTo(ContainElement(BeElementOf(objectHash, sourceHash)))
			}
			Expect(manager.Restart(ctx)).To(Succeed())
			Eventually(c.link.OpenWatchCount).ShouldNot(BeZero())
			Consistently(c.link.Writes).Should(BeEmpty())

			changed := buildPasswordSecret("changed")
			f.applySecretSource("second", changed)
			Eventually(second.getAppliedCondition).Should(haveCondition("False Conflict", "Secret/"+f.namespace+"/login"))
			f.applySecretSource("first", changed)
			Eventually(func() any { return c.getObject(login).Object["data"] }).Should(Equal(c.parseManifest(changed).Object["data"]))
			second.waitUntilApplied()

			first.waitUntilApplied().delete()
			Eventually(first.exists).Should(BeFalse())
			Expect(c.hasObject(login)).To(BeTrue())
			Expect(c.hasObject(buildDigestKeySecret(c))).To(BeTrue())
			second.delete()
			Eventually(second.exists).Should(BeFalse())
			Expect(c.hasObject(login)).To(BeFalse())
			Expect(c.hasObject(buildDigestKeySecret(c))).To(BeFalse())
		})

		It("do not repeat ApplyOnce or stop drift repair after the key is deleted", func() {
			onceSource := f.applySecretSource("once", buildConfigMap("once", password))
			onceSource.Strategy = addonsv1.ApplyOnce
			set := f.createSet("login", setSpec{}, f.applySecretSource("login", login), onceSource).waitUntilApplied()
			manager.Kill()
			for _, manifest := range []string{buildDigestKeySecret(c), buildConfigMap("once", ""), login} {
				c.deleteObject(manifest)
			}
			Expect(manager.Restart(ctx)).To(Succeed())
			Eventually(c.pollHasObject(login)).Should(BeTrue())
			set.waitUntilApplied()
			Expect(c.getValue("once")).To(Equal(notFound))
		})
	})
})

// buildDigestKeySecret returns a manifest that identifies the digest key of a cluster with its own identity.
func buildDigestKeySecret(c *testCluster) string {
	return strings.Replace(withMetadata(buildPasswordSecret(""), "namespace: "+c.getOwnSystemNamespace()), "login", framework.DigestKeySecretName, 1)
}
