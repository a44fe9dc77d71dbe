# Patches customize a vendor's manifest without editing it. For each cluster labelled example=patches,
# one patch sets the pod CIDR and another changes the image registry.
apiVersion: v1
kind: ConfigMap
metadata:
  name: vendor-router
data:
  router.yaml: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata:
      name: router
      namespace: kube-system
    spec:
      selector:
        matchLabels:
          app: router
      template:
        metadata:
          labels:
            app: router
        spec:
          containers:
          - name: router
            image: vendor.example.com/router:1.0
            env:
            - name: LOG_LEVEL
              value: info
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: patches
spec:
  clusterSelector:
    matchLabels:
      example: patches
  strategy: Reconcile
  resources:
  - kind: ConfigMap
    name: vendor-router
  variables:
  - name: POD_CIDR
    expression: cluster.spec.?clusterNetwork.pods.cidrBlocks[0].orValue('192.168.0.0/16')
  patches:
  - target:
      kind: DaemonSet
      name: router
    patch: |
      spec:
        template:
          spec:
            containers:
            - name: router
              env:
              - name: POD_CIDR
                value: ${POD_CIDR}
  - target:
      kind: DaemonSet
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/image
        value: mirror.example.com/router:1.0
