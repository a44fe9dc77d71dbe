apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: capi-resourceset-system
# clusterctl deletes and upgrades a ClusterRole or its binding only if the name starts with the provider's namespace.
namePrefix: capi-resourceset-
labels:
- includeSelectors: true
  pairs:
    # Tilt reads the provider's type from this label.
    cluster.x-k8s.io/provider: addon-resourceset
resources:
- namespace.yaml
- ../crd
- ../rbac
- ../manager
