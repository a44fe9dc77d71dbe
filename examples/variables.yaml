# Each cluster labelled example=variables gets its own name and pod CIDR, and a quota that depends on a label.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-facts
data:
  facts.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: cluster-facts
    data:
      name: ${CLUSTER}
      podCIDR: ${POD_CIDR}
      support: ${SUPPORT}
      # HOME is not declared, so it is not substituted.
      greet.sh: echo "Welcome to ${CLUSTER}. Your files are in ${HOME}."
    ---
    apiVersion: v1
    kind: ResourceQuota
    metadata:
      name: pods
    spec:
      hard:
        pods: ${MAX_PODS}
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: variables
spec:
  clusterSelector:
    matchLabels:
      example: variables
  strategy: Reconcile
  resources:
  - kind: ConfigMap
    name: cluster-facts
  variables:
  - name: CLUSTER
    expression: cluster.metadata.name
  - name: POD_CIDR
    expression: cluster.spec.?clusterNetwork.pods.cidrBlocks[0].orValue('192.168.0.0/16')
  - name: MAX_PODS
    expression: "cluster.metadata.labels[?'size'].orValue('small') == 'large' ? 500 : 50"
  - name: SUPPORT
    value: https://support.example.com
