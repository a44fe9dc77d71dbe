package management

import (
	"encoding/json"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/gzipjson"
)

const (
	// maxInventoryBytes keeps a binding below etcd's limit of 1.5 MiB, also in base64, and the workload cluster's copy of
	// its record below the 1 MiB of a ConfigMap.
	maxInventoryBytes = 960 << 10
	// minCompressedObjects spares an inventory that is too short to reach maxInventoryBytes the work of measuring it.
	minCompressedObjects = 200
	// appliedEntryBytes is about what a UID and the hashes add to a compressed entry once its object is written.
	appliedEntryBytes = 56
)

// CompressInventory replaces the objects in spec with compressedObjects if they are too large to store.
func CompressInventory(spec *addonsv1.ResourceSetBindingSpec) error {
	if len(spec.Objects) < minCompressedObjects {
		return nil
	}
	if plain, err := json.Marshal(spec.Objects); err != nil || len(plain) <= maxInventoryBytes {
		return errors.WithStack(err)
	}
	compressed, err := gzipjson.Marshal(spec.Objects)
	if err != nil {
		return err
	}
	// The intent must fail, and not the record that follows the writes.
	size := len(compressed)
	for _, entry := range spec.Objects {
		if entry.UID == "" {
			size += appliedEntryBytes
		}
	}
	if size > maxInventoryBytes {
		return errors.Errorf("the inventory of %d current and stale objects exceeds %d KiB when compressed; rename or replace fewer objects at a time",
			len(spec.Objects), maxInventoryBytes>>10)
	}
	spec.Objects, spec.CompressedObjects = nil, compressed
	return nil
}

// expandInventory is the inverse of CompressInventory. It does not modify binding. A corrupt inventory empties the
// record, so that the workload cluster's copy replaces it.
func expandInventory(binding *addonsv1.ResourceSetBinding) *addonsv1.ResourceSetBinding {
	if len(binding.Spec.CompressedObjects) == 0 {
		return binding
	}
	expanded := *binding
	objects, err := gzipjson.Unmarshal[[]addonsv1.AppliedObject](binding.Spec.CompressedObjects)
	expanded.Spec.Objects, expanded.Spec.CompressedObjects = objects, nil
	if err != nil {
		expanded.Spec.Record = addonsv1.Record{}
	}
	return &expanded
}
