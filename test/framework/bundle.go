package framework

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// maxSourceBytes is the maximum size of the values in one ConfigMap. The rest of the 1 MiB limit is for keys and metadata.
const maxSourceBytes = 900 << 10

// Bundle is a directory of manifests packed into ConfigMaps. Use Server.Apply to create them.
type Bundle []*corev1.ConfigMap

// ListBundleFiles returns the paths of the YAML and JSON files in dir. It returns an error if there are none.
func ListBundleFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var paths []string
	for _, entry := range entries {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	if len(paths) == 0 {
		return nil, errors.Errorf("directory %s contains no YAML or JSON files", dir)
	}
	return paths, nil
}

// LoadBundle packs the manifests in dir, unmodified, into ConfigMaps named name, name-1, name-2 and so on.
// Each file becomes one key. A file larger than maxSourceBytes is gzipped, and split at document boundaries if it is
// still too large.
func LoadBundle(namespace, name, dir string) (Bundle, error) {
	paths, err := ListBundleFiles(dir)
	if err != nil {
		return nil, err
	}
	var entries []dataEntry
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, errors.WithStack(err)
		}
		entries = append(entries, compressAndSplit(filepath.Base(path), data)...)
	}
	return packEntries(namespace, name, entries), nil
}

// Objects returns the ConfigMaps, for Apply.
func (b Bundle) Objects() []client.Object { return AsObjects(b) }

// Sources returns references to the ConfigMaps, for a ResourceSet's spec.resources.
func (b Bundle) Sources() []addonsv1.Source {
	sources := make([]addonsv1.Source, len(b))
	for i, configMap := range b {
		sources[i] = addonsv1.Source{Kind: addonsv1.ConfigMapKind, Name: configMap.Name}
	}
	return sources
}

type dataEntry struct {
	key  string
	data []byte
}

func compressAndSplit(key string, data []byte) []dataEntry {
	if len(data) <= maxSourceBytes {
		return []dataEntry{{key, data}}
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(data) // Writing to memory cannot fail.
	_ = writer.Close()
	const separator = "\n---\n"
	documents := bytes.SplitAfter(data, []byte(separator))
	if compressed.Len() <= maxSourceBytes || len(documents) == 1 {
		return []dataEntry{{key + ".gz", compressed.Bytes()}}
	}
	half := len(documents) / 2
	return append(compressAndSplit("a-"+key, slices.Concat(documents[:half]...)), compressAndSplit("b-"+key, slices.Concat(documents[half:]...))...)
}

func packEntries(namespace, name string, entries []dataEntry) Bundle {
	var bundle Bundle
	remainingBytes := -1
	for _, entry := range entries {
		if len(entry.data) > remainingBytes {
			bundle, remainingBytes = append(bundle, newSourceConfigMap(namespace, name, len(bundle))), maxSourceBytes
		}
		remainingBytes -= len(entry.data)
		if configMap := bundle[len(bundle)-1]; strings.HasSuffix(entry.key, ".gz") {
			configMap.BinaryData[entry.key] = entry.data
		} else {
			configMap.Data[entry.key] = string(entry.data)
		}
	}
	return bundle
}

func newSourceConfigMap(namespace, name string, index int) *corev1.ConfigMap {
	if index > 0 {
		name = fmt.Sprintf("%s-%d", name, index)
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       map[string]string{}, BinaryData: map[string][]byte{},
	}
}
