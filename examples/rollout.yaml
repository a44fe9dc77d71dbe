# A change to the ConfigMap is applied to the canaries among the clusters labelled example=rollout, and then to 10% of
# the clusters at a time. If the DaemonSet is not Ready on a cluster within five minutes, the updated clusters roll back.
apiVersion: v1
kind: ConfigMap
metadata:
  name: node-agent
data:
  node-agent.yaml: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata:
      name: node-agent
    spec:
      selector:
        matchLabels:
          app: node-agent
      template:
        metadata:
          labels:
            app: node-agent
        spec:
          hostNetwork: true
          tolerations:
          - operator: Exists
          containers:
          - name: agent
            image: example.com/node-agent:v1
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: rollout
spec:
  clusterSelector:
    matchLabels:
      example: rollout
  strategy: Reconcile
  # Without prune, a rollback does not delete the objects that the failed revision added.
  prune: true
  resources:
  - kind: ConfigMap
    name: node-agent
  rollout:
    first:
      matchLabels:
        ring: canary
    maxUnavailable: 10%
    minReadySeconds: 30
    progressDeadlineSeconds: 300
    onFailure: Rollback
