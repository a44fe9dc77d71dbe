package differential_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// installer is the client that creates an object.
type installer string

const (
	kubectlClientSide installer = "client-side kubectl"
	kubectlServerSide installer = "server-side kubectl"
	helm3             installer = "Helm 3"
	helm4             installer = "Helm 4"
	earlierSet        installer = "an earlier set"
	sameSet           installer = "the set"

	helmFieldManager        = "helm"
	helmLabel               = "app.kubernetes.io/managed-by"
	helmNameAnnotation      = "meta.helm.sh/release-name"
	helmNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

var (
	installers           = []installer{kubectlClientSide, kubectlServerSide, helm3, helm4, earlierSet, sameSet}
	installerLabels      = []string{helmLabel, addonsv1.ManagedLabel}
	installerAnnotations = []string{helmNameAnnotation, helmNamespaceAnnotation, corev1.LastAppliedConfigAnnotation}
)

// canInstall reports whether the installer can create manifest, which is valid.
func (i installer) canInstall(manifest *object) bool {
	return (i != kubectlServerSide && i != helm4) || freshServer.validateApply(manifest) == nil
}

// installObjects creates the first content of the histories whose installer is kubectl or Helm.
func installObjects(histories []*history) {
	forEachConcurrently([]installer{kubectlClientSide, kubectlServerSide, helm3, helm4}, func(i installer) {
		manifests := listContents(selectByInstaller(histories, i), 0)
		switch {
		case len(manifests) == 0:
		case i == kubectlClientSide:
			applyWithKubectl(manifests)
		case i == kubectlServerSide:
			applyWithKubectl(manifests, "--server-side")
		default:
			forEachConcurrently(manifests, i.installWithHelm)
		}
	})
}

func selectByInstaller(histories []*history, i installer) []*history {
	return filter(histories, func(h *history) bool { return h.installer == i })
}

func applyWithKubectl(manifests []*object, flags ...string) {
	directory := must(os.MkdirTemp("", "differential-"))
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "manifests.json")
	Expect(os.WriteFile(path, []byte(encodeManifests(manifests)), 0o600)).To(Succeed())
	// The manifests have passed a dry run, and validation would download the OpenAPI document.
	must(historyServer.RunKubectl(ctx, append([]string{"apply", "--validate=false", "--filename", path}, flags...)...))
}

func (i installer) installWithHelm(manifest *object) {
	GinkgoHelper()
	manifest = manifest.DeepCopy()
	mergeTree(getTree(manifest.Object, "metadata"), tree{
		"labels":      tree{helmLabel: "Helm"},
		"annotations": tree{helmNameAnnotation: "release", helmNamespaceAnnotation: namespace},
	})
	if i == helm3 {
		must(historyServer.createObject(manifest, helmFieldManager))
	} else {
		Expect(historyServer.applyObject(manifest, helmFieldManager)).To(Succeed())
	}
}
