package framework

import (
	"context"
	"slices"
)

// EnforceOwnerPermissions is the kube-apiserver flag that enables permission checks on owner references. Some
// clusters enable it, so the RBAC rules in config/ must be sufficient with it.
const EnforceOwnerPermissions = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"

// Management is a Server with the CRDs of Cluster API and of this project. Cluster API's controllers do not run.
type Management struct {
	*Server
}

// NewManagement starts a management cluster. Of Cluster API's CRDs it installs only Cluster, ClusterResourceSet and
// ClusterResourceSetBinding, because the others are slow to install. LoadClusterAPICRDs returns all of them.
func (e *Environment) NewManagement(ctx context.Context, options ServerOptions) (*Management, error) {
	crds, err := loadManagementCRDs(ctx)
	if err != nil {
		return nil, err
	}
	controllers := options.Controllers
	options.Controllers = nil // Start them after the CRDs exist, so that the garbage collector discovers the CRDs immediately.
	options.Flags = append(slices.Clone(options.Flags), EnforceOwnerPermissions)
	server, err := e.NewServer(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := server.InstallCRDs(ctx, crds...); err != nil {
		return nil, err
	}
	return &Management{server}, server.StartControllers(ctx, controllers...)
}
