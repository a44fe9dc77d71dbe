package framework

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// DecodeManifests parses YAML documents. It does not use the product's loader, so that tests can compare the two.
func DecodeManifests(manifests []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifests))
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, errors.WithStack(err)
		case object != nil:
			objects = append(objects, object)
		}
	}
}

// DecodeFiles parses the files that match the glob pattern. It returns an error if no file matches.
func DecodeFiles(pattern string) ([]*unstructured.Unstructured, error) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		return nil, errors.Errorf("no file matches %s", pattern)
	}
	var objects []*unstructured.Unstructured
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, errors.WithStack(err)
		}
		decoded, err := DecodeManifests(data)
		if err != nil {
			return nil, errors.Wrap(err, path)
		}
		objects = append(objects, decoded...)
	}
	return objects, nil
}

// BuildComponents returns the objects that kustomize builds from config/default.
func BuildComponents(ctx context.Context) ([]*unstructured.Unstructured, error) {
	dir, err := tools.CheckoutPath("config", "default")
	if err != nil {
		return nil, err
	}
	manifests, err := tools.Kubectl.Run(ctx, nil, "kustomize", dir)
	if err != nil {
		return nil, err
	}
	return DecodeManifests([]byte(manifests))
}
