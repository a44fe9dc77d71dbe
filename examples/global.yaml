# Every cluster labelled example=global, in any namespace, gets a default StorageClass from one source.
# The manager needs --feature-gates=GlobalResourceSet=true.
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storage-class
  namespace: platform
data:
  class.yaml: |
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata:
      name: standard
      annotations:
        storageclass.kubernetes.io/is-default-class: "true"
    provisioner: disk.csi.example.com
    volumeBindingMode: WaitForFirstConsumer
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: GlobalResourceSet
metadata:
  name: storage-class
spec:
  namespaceSelector: {}
  clusterSelector:
    matchLabels:
      example: global
  sourceNamespace: platform
  resources:
  - kind: ConfigMap
    name: storage-class
