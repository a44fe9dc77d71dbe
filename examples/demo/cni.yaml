# A stub network plugin: a custom resource listed before its CRD, RBAC, configuration and a DaemonSet.
# It does not route packets.
apiVersion: network.example.com/v1
kind: IPPool
metadata:
  name: default
spec:
  cidr: 192.168.0.0/16
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ippools.network.example.com
spec:
  group: network.example.com
  scope: Cluster
  names: {kind: IPPool, plural: ippools}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              cidr: {type: string}
---
apiVersion: v1
kind: Namespace
metadata:
  name: example-cni
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
  namespace: example-cni
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: example-cni
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [network.example.com]
  resources: [ippools]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: example-cni
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: example-cni}
subjects:
- {kind: ServiceAccount, name: agent, namespace: example-cni}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: agent
  namespace: example-cni
data:
  MTU: "1450"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: agent
  namespace: example-cni
spec:
  selector:
    matchLabels: {app: example-cni}
  template:
    metadata:
      labels: {app: example-cni}
    spec:
      serviceAccountName: agent
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations:
      - operator: Exists
      containers:
      - name: agent
        image: example.com/cni/agent:v1.0.0
        envFrom:
        - configMapRef: {name: agent}
