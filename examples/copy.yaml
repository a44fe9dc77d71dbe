# Each cluster labelled example=copy gets a pull secret in two namespaces, and a ConfigMap under another name.
# When either original is updated in the management cluster, its copies are updated too.
apiVersion: v1
kind: Secret
metadata:
  name: registry
  labels:
    addons.cluster.x-k8s.io/resource-set-source: "true"
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.example.com": {"username": "robot", "password": "replace-me"}}}'
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: proxy-settings
data:
  HTTPS_PROXY: http://proxy.example.com:3128
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: copy
spec:
  clusterSelector:
    matchLabels:
      example: copy
  strategy: Reconcile
  resources:
  - kind: Secret
    name: registry
    copyTo:
      namespace: default
  - kind: Secret
    name: registry
    copyTo:
      namespace: kube-system
  - kind: ConfigMap
    name: proxy-settings
    copyTo:
      namespace: kube-system
      name: proxy
