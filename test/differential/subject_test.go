package differential_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// subject is the manifest from which a history starts.
type subject struct {
	origin   string
	manifest *object
}

// subjectPool has the fixtures, and the objects of the corpus if there is one.
type subjectPool struct{ fixtures, corpus []subject }

// excludedKinds cannot be renamed or deleted independently, or have almost no mutable fields.
var excludedKinds = []string{"APIService", "CustomResourceDefinition", "Namespace", "Job", "List"}

func loadSubjects() (pool subjectPool) {
	pool.fixtures = loadDirectory("testdata")
	if corpusDir := os.Getenv("CORPUS"); corpusDir != "" {
		for _, entry := range must(os.ReadDir(filepath.Join(corpusDir, "addons"))) {
			if entry.IsDir() {
				pool.corpus = append(pool.corpus, loadDirectory(filepath.Join(corpusDir, "addons", entry.Name()))...)
			}
		}
		Expect(pool.corpus).NotTo(BeEmpty())
	}
	return pool
}

func loadDirectory(directory string) (subjects []subject) {
	for _, manifest := range must(framework.DecodeFiles(filepath.Join(directory, "*.yaml"))) {
		if slices.Contains(excludedKinds, manifest.GetKind()) || !freshServer.Client.Scheme().Recognizes(manifest.GroupVersionKind()) {
			continue
		}
		origin := filepath.Base(directory) + "/" + manifest.GetName()
		manifest = omitNulls(manifest)
		manifest.SetNamespace("")
		if must(freshServer.Client.IsObjectNamespaced(manifest)) {
			manifest.SetNamespace(namespace)
		}
		delete(manifest.Object, "status")
		// The comparison ignores this label, so it must not be part of the content.
		unstructured.RemoveNestedField(manifest.Object, "metadata", "labels", helmLabel)
		subjects = append(subjects, subject{origin, manifest})
	}
	return subjects
}

// pickSubject prefers workloads, which have the most fields and unions, although most objects of a bundle are RBAC.
func (p subjectPool) pickSubject(random *rand.Rand) subject {
	subjects := p.fixtures
	if len(p.corpus) > 0 && random.IntN(2) == 0 {
		subjects = p.corpus
	}
	if workloads := filter(subjects, func(s subject) bool { return getPodSpec(s.manifest) != nil }); len(workloads) > 0 && random.IntN(3) == 0 {
		subjects = workloads
	}
	return pickItem(random, subjects)
}
