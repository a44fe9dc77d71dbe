package main

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// The marker is a ConfigMap that is added to every bundle. It is the object that the scenarios edit.
const (
	markerName = "bench-marker"
	markerPath = "/api/v1/namespaces/default/configmaps/" + markerName
)

func formatMarkerManifest(value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: default, name: %s}\ndata: {value: %q}\n", markerName, value)
}

// bundle is a directory of manifests, plus the marker.
type bundle struct {
	name, dir string
	// objects are the decoded manifests. The marker is the last element.
	objects []*unstructured.Unstructured
	// configMaps are the sources that contain the manifests, without the marker.
	configMaps framework.Bundle
}

func loadBundle(dir string) (*bundle, error) {
	files, err := framework.ListBundleFiles(dir)
	if err != nil {
		return nil, err
	}
	b := &bundle{name: filepath.Base(dir), dir: dir}
	for _, file := range files {
		objects, err := framework.DecodeFiles(file)
		if err != nil {
			return nil, err
		}
		b.objects = append(b.objects, objects...)
	}
	marker, err := framework.DecodeManifests([]byte(formatMarkerManifest("")))
	if err != nil {
		return nil, err
	}
	b.objects = append(b.objects, marker...)
	b.configMaps, err = framework.LoadBundle(metav1.NamespaceDefault, setName, dir)
	return b, err
}

// hasGzippedSource reports whether a source is compressed. Upstream cannot read such a source.
func (b *bundle) hasGzippedSource() bool {
	return slices.ContainsFunc(b.configMaps, func(source *corev1.ConfigMap) bool { return len(source.BinaryData) > 0 })
}

// resolvedObject is an object whose namespace matches the scope of its kind, with its API path.
type resolvedObject struct {
	content *unstructured.Unstructured
	path    string
}

// resolveObjects returns a copy of each object of the bundle, with its namespace defaulted or cleared.
func (b *bundle) resolveObjects(mapper meta.RESTMapper) ([]resolvedObject, error) {
	objects := make([]resolvedObject, len(b.objects))
	for i, object := range b.objects {
		kind := object.GroupVersionKind()
		plural, namespaced, err := b.findResource(kind, mapper)
		if err != nil {
			return nil, err
		}
		content, prefix := object.DeepCopy(), path.Join("/apis", kind.Group, kind.Version)
		if kind.Group == "" {
			prefix = "/api/v1"
		}
		if !namespaced {
			content.SetNamespace("")
		} else {
			content.SetNamespace(cmp.Or(content.GetNamespace(), metav1.NamespaceDefault))
			prefix = path.Join(prefix, "namespaces", content.GetNamespace())
		}
		objects[i] = resolvedObject{content: content, path: path.Join(prefix, plural, content.GetName())}
	}
	return objects, nil
}

// findResource looks kind up in the bundle's own CRDs, and then in mapper.
func (b *bundle) findResource(kind schema.GroupVersionKind, mapper meta.RESTMapper) (plural string, namespaced bool, err error) {
	for _, object := range b.objects {
		readSpec := func(fields ...string) string {
			value, _, _ := unstructured.NestedString(object.Object, append([]string{"spec"}, fields...)...)
			return value
		}
		if object.GetKind() == "CustomResourceDefinition" && readSpec("group") == kind.Group && readSpec("names", "kind") == kind.Kind {
			return readSpec("names", "plural"), readSpec("scope") == "Namespaced", nil
		}
	}
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return "", false, errors.WithStack(err)
	}
	return mapping.Resource.Resource, mapping.Scope.Name() == meta.RESTScopeNameNamespace, nil
}
