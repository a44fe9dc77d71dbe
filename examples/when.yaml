# Each cluster labelled example=when gets the manifest for its Kubernetes version.
# After an upgrade to 1.33 or later, agent-new replaces agent-old and takes over the ConfigMap without deleting it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: agent-old
data:
  agent.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: agent
    data:
      discovery: Endpoints
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: agent-new
data:
  agent.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: agent
    data:
      discovery: EndpointSlices
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: when
spec:
  clusterSelector:
    matchLabels:
      example: when
  strategy: Reconcile
  prune: true
  resources:
  - kind: ConfigMap
    name: agent-old
    when: kubernetesVersion.minor < 33
  - kind: ConfigMap
    name: agent-new
    when: kubernetesVersion.minor >= 33
