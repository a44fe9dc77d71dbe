# Each cluster labelled example=credentials gets the token from its own Secret, <cluster>-credentials.
# This file has the Secret for a Cluster named "one". A missing Secret fails only the cluster that needs it.
apiVersion: v1
kind: Secret
metadata:
  name: one-credentials
  labels:
    addons.cluster.x-k8s.io/resource-set-source: "true"
stringData:
  token: replace-me
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cloud-config
data:
  secret.yaml: |
    apiVersion: v1
    kind: Secret
    metadata:
      name: cloud-config
      namespace: kube-system
    stringData:
      cloud.conf: |
        cluster = ${CLUSTER}
        token = ${TOKEN}
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: credentials
spec:
  clusterSelector:
    matchLabels:
      example: credentials
  strategy: Reconcile
  resources:
  - kind: ConfigMap
    name: cloud-config
  variables:
  - name: CLUSTER
    expression: cluster.metadata.name
  - name: TOKEN
    secretKeyRef:
      name: ${CLUSTER}-credentials
      key: token
