package main

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// markerKey is the ConfigMap key that contains the marker's manifest.
const markerKey = "marker.yaml"

// createSources creates the bundle's sources in the management cluster. It adds the marker to the first of them, so
// that editing the marker costs the same as editing one of the bundle's own manifests.
func (e *benchmarkEnv) createSources(ctx context.Context) error {
	if err := e.servers.Management.Apply(ctx, e.bundle.configMaps.Objects()...); err != nil {
		return err
	}
	return e.updateMarkerSource(ctx)
}

// updateMarkerSource writes the marker, with its desired value, to the bundle's first source.
func (e *benchmarkEnv) updateMarkerSource(ctx context.Context) error {
	patch, err := json.Marshal(corev1.ConfigMap{Data: map[string]string{markerKey: formatMarkerManifest(e.markerValue())}})
	if err != nil {
		return errors.WithStack(err)
	}
	source := &corev1.ConfigMap{ObjectMeta: e.bundle.configMaps[0].ObjectMeta}
	return errors.WithStack(e.servers.Management.Client.Patch(ctx, source, client.RawPatch(types.MergePatchType, patch)))
}
