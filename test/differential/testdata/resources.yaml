apiVersion: v1
kind: Service
metadata:
  name: server
  labels: {app: server}
spec:
  type: ClusterIP
  selector: {app: server, tier: addon}
  ports:
  - {name: http, port: 80, targetPort: 8080}
  - {name: dns, port: 53, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata: {name: ingress}
spec:
  type: NodePort
  selector: {app: ingress}
  sessionAffinity: ClientIP
  ports:
  - {name: https, port: 443}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {example.com/owner: platform}
data: {level: info, retries: "3", config.yaml: "mode: active\n"}
binaryData: {blob: dmFsdWU1}
---
apiVersion: v1
kind: Secret
metadata: {name: credentials}
data: {token: dmFsdWU1}
stringData: {user: admin, password: example}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules:
- {apiGroups: [""], resources: [pods, services], verbs: [get, list]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [server], verbs: [get]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: server}
spec:
  podSelector:
    matchLabels: {app: server}
  ingress:
  - from:
    - podSelector:
        matchLabels: {app: agent}
    ports:
    - {port: 8080}
  egress:
  - to:
    - ipBlock: {cidr: 192.0.2.0/24}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: server}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: server}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: server}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}
  minReplicas: 2
  maxReplicas: 5
  targetCPUUtilizationPercentage: 60
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: policy}
webhooks:
- name: first.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: absent, name: absent, path: /validate}
  namespaceSelector:
    matchLabels: {example.com/absent: "1"}
  rules:
  - {apiGroups: [absent.example.com], apiVersions: [v1], resources: [absents], operations: [CREATE, UPDATE]}
- name: second.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: absent, name: absent}
