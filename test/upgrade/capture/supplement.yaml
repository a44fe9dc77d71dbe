# The objects that the supplement adds to the management cluster. supplement.go changes them.
apiVersion: v1
kind: Secret
metadata: {name: secret-values, namespace: production}
type: addons.cluster.x-k8s.io/resource-set
stringData: {password: example-value}
---
# Two completed revisions of a Secret source.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-completed, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: Secret, name: secret-completed}]
  strategy: Reconcile
  rollout: {}
---
apiVersion: v1
kind: Secret
metadata: {name: secret-completed, namespace: production}
type: addons.cluster.x-k8s.io/resource-set
stringData:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: secret-completed}
    spec:
      replicas: 1
      selector: {matchLabels: {app: secret-completed}}
      template:
        metadata: {labels: {app: secret-completed}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
# In mid-rollout, with a variable from a Secret: a has passed, b is admitted and not Ready, c has the old revision.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-progressing, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: secret-progressing}]
  strategy: Reconcile
  variables: [{name: PASSWORD, secretKeyRef: {name: secret-values, key: password}}]
  rollout: {progressDeadlineSeconds: 2147483647}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: secret-progressing, namespace: production}
data:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: secret-progressing}
    spec:
      replicas: 1
      selector: {matchLabels: {app: secret-progressing}}
      template:
        metadata: {labels: {app: secret-progressing}}
        spec: {containers: [{name: agent, image: "agent:1", args: ["${PASSWORD}"]}]}
---
# Halted, with a Secret source: a has passed, b has failed, c has the old revision.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-halted, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: Secret, name: secret-halted}]
  strategy: Reconcile
  rollout: {onFailure: Halt}
---
apiVersion: v1
kind: Secret
metadata: {name: secret-halted, namespace: production}
type: addons.cluster.x-k8s.io/resource-set
stringData:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: secret-halted}
    spec:
      replicas: 1
      selector: {matchLabels: {app: secret-halted}}
      template:
        metadata: {labels: {app: secret-halted}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
# Rolled back after b failed, with a Secret source.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-rolled-back, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: Secret, name: secret-rolled-back}]
  strategy: Reconcile
  rollout: {onFailure: Rollback}
---
apiVersion: v1
kind: Secret
metadata: {name: secret-rolled-back, namespace: production}
type: addons.cluster.x-k8s.io/resource-set
stringData:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: secret-rolled-back}
    spec:
      replicas: 1
      selector: {matchLabels: {app: secret-rolled-back}}
      template:
        metadata: {labels: {app: secret-rolled-back}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
# The second revision is undone by annotation. The set copies a Secret.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-undone, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: secret-undone}, {kind: Secret, name: secret-values, copyTo: {}}]
  strategy: Reconcile
  rollout: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: secret-undone, namespace: production}
data:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: secret-undone}
    spec:
      replicas: 1
      selector: {matchLabels: {app: secret-undone}}
      template:
        metadata: {labels: {app: secret-undone}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
# A Secret manifest in a ConfigMap source. The set secret-shared has the same Secret.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-manifest, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: secret-manifest}]
  strategy: Reconcile
  rollout: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: secret-manifest, namespace: production}
data:
  manifests.yaml: |
    {apiVersion: v1, kind: Secret, metadata: {name: shared-credentials}, stringData: {password: example-shared}}
---
# The second of those sets.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-shared, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: Secret, name: secret-shared}]
  strategy: Reconcile
---
apiVersion: v1
kind: Secret
metadata: {name: secret-shared, namespace: production}
type: addons.cluster.x-k8s.io/resource-set
stringData:
  manifests.yaml: |
    {apiVersion: v1, kind: Secret, metadata: {name: shared-credentials}, stringData: {password: example-shared}}
---
# ApplyOnce of a Secret source. Its ConfigMap is deleted manually.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: secret-once, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: Secret, name: secret-once}]
  strategy: ApplyOnce
---
apiVersion: v1
kind: Secret
metadata: {name: secret-once, namespace: production}
type: addons.cluster.x-k8s.io/resource-set
stringData:
  manifests.yaml: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: secret-once}, data: {value: example-once}}
---
# A Job that has completed and has been deleted after its TTL.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: expired-job, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: expired-job}]
  strategy: Reconcile
---
apiVersion: v1
kind: ConfigMap
metadata: {name: expired-job, namespace: production}
data:
  manifests.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: expired-job}
    spec:
      ttlSecondsAfterFinished: 1
      template:
        spec: {restartPolicy: Never, containers: [{name: migrate, image: "migrate:1"}]}
