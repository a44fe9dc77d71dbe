package e2e_test

import (
	"bytes"
	"compress/gzip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// applySource creates or replaces a ConfigMap source that has documents under a single key.
func (f *fixture) applySource(name string, documents ...string) addonsv1.Source {
	GinkgoHelper()
	return f.applySourceData(name, map[string]string{"manifests.yaml": joinDocuments(documents...)})
}

// applySourceData creates or replaces a ConfigMap source with data.
func (f *fixture) applySourceData(name string, data map[string]string) addonsv1.Source {
	GinkgoHelper()
	Expect(management.Apply(ctx, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta(name), Data: data})).To(Succeed())
	return addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: name}
}

// applySecretSource is like applySource, but for a Secret of type addonsv1.SecretType.
func (f *fixture) applySecretSource(name string, documents ...string) addonsv1.Source {
	GinkgoHelper()
	secret := &corev1.Secret{ObjectMeta: f.newObjectMeta(name), Type: addonsv1.SecretType,
		Data: map[string][]byte{"manifests.yaml": []byte(joinDocuments(documents...))}}
	Expect(management.Apply(ctx, secret)).To(Succeed())
	return addonsv1.Source{Kind: addonsv1.SecretKind, Name: name}
}

func (f *fixture) applyGzipSource(name, text string) addonsv1.Source {
	GinkgoHelper()
	Expect(management.Apply(ctx, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta(name),
		BinaryData: map[string][]byte{"all.yaml.gz": compressText(text)}})).To(Succeed())
	return addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: name}
}

func compressText(text string) []byte {
	GinkgoHelper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	must(writer.Write([]byte(text)))
	Expect(writer.Close()).To(Succeed())
	return compressed.Bytes()
}

// applyOptedInSecret creates or replaces a Secret with the opt-in label, which allows sets to read it.
func (f *fixture) applyOptedInSecret(name string, secretType corev1.SecretType, data map[string]string) {
	GinkgoHelper()
	secret := &corev1.Secret{ObjectMeta: f.newObjectMeta(name), Type: secretType, Data: map[string][]byte{}}
	secret.Labels = map[string]string{addonsv1.OptInLabel: "true"}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	Expect(management.Apply(ctx, secret)).To(Succeed())
}

func (f *fixture) deleteSource(name string) {
	GinkgoHelper()
	Expect(management.Client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: f.newObjectMeta(name)})).To(Succeed())
}
