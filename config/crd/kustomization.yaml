apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/addons.cluster.x-k8s.io_globalresourcesets.yaml
- bases/addons.cluster.x-k8s.io_resourcesetbindings.yaml
- bases/addons.cluster.x-k8s.io_resourcesets.yaml
