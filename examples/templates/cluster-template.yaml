# The add-on part of a cluster template. A provider's own template adds its infrastructure and control plane.
#
#   CLUSTER_NAME=one clusterctl generate yaml --from cluster-template.yaml | kubectl apply -f -
#
# clusterctl substitutes a reference with one dollar sign when it generates the YAML. It reduces two dollar signs to one,
# so the set substitutes that reference instead, and keeps its value up to date.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
  labels:
    network: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods:
      cidrBlocks:
      - ${POD_CIDR:=192.168.0.0/16}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ${CLUSTER_NAME}-network
data:
  network.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: network
      namespace: kube-system
    data:
      cluster: ${CLUSTER_NAME}
      podCIDRs: $${POD_CIDRS}
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: ${CLUSTER_NAME}-network
spec:
  clusterSelector:
    matchLabels:
      network: ${CLUSTER_NAME}
  strategy: Reconcile
  resources:
  - kind: ConfigMap
    name: ${CLUSTER_NAME}-network
  variables:
  - name: POD_CIDRS
    expression: cluster.spec.clusterNetwork.pods.cidrBlocks.join(',')
