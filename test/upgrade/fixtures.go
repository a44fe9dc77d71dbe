package upgrade

import (
	"context"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// ManagementFileName is the name of the management cluster's fixture.
const ManagementFileName = "management.yaml"

// Fixtures maps a file name to the objects of one cluster.
type Fixtures map[string]Snapshot

// FileName returns the name of the workload cluster's fixture.
func (w Workload) FileName() string { return "workload-" + w.Name + ".yaml" }

// RestoreFixtures writes the fixtures in each of directories to the clusters, and returns them.
func (e *Environment) RestoreFixtures(ctx context.Context, directories ...string) (Fixtures, error) {
	servers := map[string]*framework.Server{ManagementFileName: e.Management.Server}
	for _, cluster := range e.Clusters {
		servers[cluster.FileName()] = cluster.Server
	}
	fixtures := Fixtures{}
	for _, directory := range directories {
		for fileName, server := range servers {
			objects, err := framework.DecodeFiles(filepath.Join(directory, fileName))
			if err != nil {
				return nil, err
			}
			if err := server.RestoreObjects(ctx, objects...); err != nil {
				return nil, err
			}
			fixtures[fileName] = append(fixtures[fileName], objects...)
		}
	}
	return fixtures, nil
}

// Without returns the objects of s whose UID is not in other.
func (s Snapshot) Without(other Snapshot) Snapshot {
	return slices.DeleteFunc(slices.Clone(s), func(object *unstructured.Unstructured) bool {
		return slices.ContainsFunc(other, func(candidate *unstructured.Unstructured) bool { return candidate.GetUID() == object.GetUID() })
	})
}
