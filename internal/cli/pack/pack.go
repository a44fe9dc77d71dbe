// Package pack packs manifest files into ConfigMaps and Secrets. The result is deterministic.
package pack

import (
	"fmt"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const (
	// maxSourceBytes limits the JSON size of a source's data, so that the source fits in the 256 KiB
	// last-applied-configuration annotation of kubectl apply.
	maxSourceBytes = 240 << 10
	// maxSources is the maximum length of spec.resources.
	maxSources = 100
)

// Source describes a ConfigMap or Secret to create.
type Source struct {
	Kind, Name string
	setName    string
	files      []manifest.File
}

// SplitIntoSources packs files into sources for the set setName. It fails if a file cannot be parsed. A document that
// contains a Secret is packed into a Secret, and every other document into a ConfigMap.
func SplitIntoSources(setName string, files []manifest.File) ([]Source, error) {
	plainGroups, secretGroups, err := partitionBySensitivity(files)
	if err != nil {
		return nil, err
	}
	configMaps, err := distributeFiles(Source{Kind: addonsv1.ConfigMapKind, setName: setName}, plainGroups)
	if err != nil {
		return nil, err
	}
	secrets, err := distributeFiles(Source{Kind: addonsv1.SecretKind, setName: setName}, secretGroups)
	if len(configMaps)+len(secrets) > maxSources {
		return nil, errors.Errorf("the manifests need more than %d sources: split them between several sets", maxSources)
	}
	return append(configMaps, secrets...), err
}

// distributeFiles encodes groups and distributes the files, in order, over as many copies of template as they need.
// The sources are named "<set>", "<set>.2", "<set>.3" and so on.
func distributeFiles(template Source, groups []documentGroup) ([]Source, error) {
	files, err := encodeGroups(groups)
	var sources []Source
	remainingBytes := -1
	for _, file := range files {
		size := encodedSize(file)
		if size > remainingBytes {
			template.Name = template.setName
			if len(sources) > 0 {
				template.Name = fmt.Sprintf("%s.%d", template.setName, len(sources)+1)
			}
			sources, remainingBytes = append(sources, template), maxSourceBytes
		}
		last := &sources[len(sources)-1]
		last.files, remainingBytes = append(last.files, file), remainingBytes-size
	}
	return sources, err
}

// NewObject returns the ConfigMap or Secret for s in namespace.
func (s Source) NewObject(namespace string) client.Object {
	kind := metav1.TypeMeta{APIVersion: "v1", Kind: s.Kind}
	meta := metav1.ObjectMeta{
		Namespace: namespace, Name: s.Name,
		Labels: map[string]string{addonsv1.CreatedForLabel: s.setName}, Annotations: map[string]string{addonsv1.CreatedAsAnnotation: s.Name},
	}
	plain, binary := map[string]string{}, map[string][]byte{}
	for _, file := range s.files {
		if s.Kind == addonsv1.SecretKind || isCompressed(file) {
			binary[file.Name] = file.Data
		} else {
			plain[file.Name] = string(file.Data)
		}
	}
	if s.Kind == addonsv1.SecretKind {
		return &corev1.Secret{TypeMeta: kind, ObjectMeta: meta, Type: addonsv1.SecretType, Data: binary}
	}
	return &corev1.ConfigMap{TypeMeta: kind, ObjectMeta: meta, Data: plain, BinaryData: binary}
}
