# The initial objects in the management cluster. scenario.go changes them.
apiVersion: v1
kind: Namespace
metadata: {name: production}
---
# Reconcile with prune, variables, patches, a Secret source and a copied source.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: platform, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources:
  - {kind: ConfigMap, name: platform}
  - {kind: Secret, name: platform}
  - {kind: ConfigMap, name: platform-values, copyTo: {name: copied-values}, when: kubernetesVersion.minor >= 30}
  strategy: Reconcile
  prune: true
  variables:
  - {name: CLUSTER, expression: cluster.metadata.name}
  - {name: REGISTRY, value: mirror.example.com}
  - {name: REGION, configMapKeyRef: {name: platform-values, key: region}}
  patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "${REGISTRY}/agent:1"}
  - patch: |
      {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {region: "${REGION}"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: platform, namespace: production}
data:
  settings.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data:
      value: cluster-${CLUSTER}
  obsolete.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: obsolete}
    data:
      value: original
  deployment.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: platform}
    spec:
      replicas: 1
      selector: {matchLabels: {app: platform}}
      template:
        metadata: {labels: {app: platform}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
  widgets.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: widgets}
    ---
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}
    ---
    apiVersion: example.com/v1
    kind: Widget
    metadata: {name: sample, namespace: widgets}
    spec: {size: 3}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: platform-values, namespace: production}
data: {region: north}
---
apiVersion: v1
kind: Secret
metadata: {name: platform, namespace: production}
type: addons.cluster.x-k8s.io/resource-set
stringData:
  manifests.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: credentials}
    stringData: {value: example}
---
# ApplyOnce. Its objects are edited or deleted manually, or exist beforehand. Its source is edited afterwards.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: apply-once, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: apply-once}]
  strategy: ApplyOnce
---
apiVersion: v1
kind: ConfigMap
metadata: {name: apply-once, namespace: production}
data:
  unchanged.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: once-unchanged}
    data:
      value: original
  edited.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: once-edited}
    data:
      value: original
  deleted.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: once-deleted}
    data:
      value: original
  preexisting.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: once-preexisting}
    data:
      value: original
  added.yaml: |
    # placeholder
---
# ApplyOnce, with a reapply annotation that has been processed.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: reapplied, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: reapplied}]
  strategy: ApplyOnce
  reapplyOn: [KubernetesUpgrade]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: reapplied, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: reapplied}
    data:
      value: original
---
# Two sets share the ConfigMap "shared".
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: shared-first, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: shared-first}]
  strategy: Reconcile
  prune: true
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shared-first, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: shared}
    data:
      value: original
---
# The second of those sets.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: shared-second, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: shared-second}]
  strategy: Reconcile
  prune: true
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shared-second, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: shared}
    data:
      value: original
---
# A root owner.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: root-owner, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: root-owner}]
  strategy: Reconcile
  prune: true
  rootOwner: true
  deletionPolicy: Delete
---
apiVersion: v1
kind: ConfigMap
metadata: {name: root-owner, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: owned}
    data:
      value: original
---
# A dependency that is Ready.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: dependent, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: dependent}]
  strategy: Reconcile
  prune: true
  dependsOn: [{name: platform}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: dependent, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: dependent}
    data:
      value: original
---
# A dependency that does not exist.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: blocked, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: blocked}]
  strategy: Reconcile
  prune: true
  dependsOn: [{name: missing}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: blocked, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: blocked}
    data:
      value: original
---
# Paused, and then its source is edited.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: paused, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: paused}]
  strategy: Reconcile
  prune: true
---
apiVersion: v1
kind: ConfigMap
metadata: {name: paused, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: paused}
    data:
      value: original
---
# Applied, and then its source becomes invalid.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: failing, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: failing}]
  strategy: Reconcile
  prune: true
---
apiVersion: v1
kind: ConfigMap
metadata: {name: failing, namespace: production}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: failing}
    data:
      value: original
---
# In mid-rollout: a has passed, b is admitted and not Ready, c has the old revision.
# The deadline is the maximum, 68 years, so that the stored admission does not expire.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: progressing, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: progressing}]
  strategy: Reconcile
  prune: true
  rollout: {progressDeadlineSeconds: 2147483647}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: progressing, namespace: production}
data:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: progressing}
    spec:
      replicas: 1
      selector: {matchLabels: {app: progressing}}
      template:
        metadata: {labels: {app: progressing}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
# Halted: a has passed, b has failed, c has the old revision.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: halted, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: halted}]
  strategy: Reconcile
  prune: true
  rollout: {onFailure: Halt}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: halted, namespace: production}
data:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: halted}
    spec:
      replicas: 1
      selector: {matchLabels: {app: halted}}
      template:
        metadata: {labels: {app: halted}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
# Rolled back after b failed.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: rolled-back, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: rolled-back}]
  strategy: Reconcile
  prune: true
  rollout: {onFailure: Rollback}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rolled-back, namespace: production}
data:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: rolled-back}
    spec:
      replicas: 1
      selector: {matchLabels: {app: rolled-back}}
      template:
        metadata: {labels: {app: rolled-back}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
# Three completed revisions.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata: {name: completed, namespace: production}
spec:
  clusterSelector: {matchLabels: {addons: enabled}}
  resources: [{kind: ConfigMap, name: completed}]
  strategy: Reconcile
  prune: true
  rollout: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: completed, namespace: production}
data:
  manifests.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: completed}
    spec:
      replicas: 1
      selector: {matchLabels: {app: completed}}
      template:
        metadata: {labels: {app: completed}}
        spec: {containers: [{name: agent, image: "agent:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: global-sources}
---
# A GlobalResourceSet, whose history Secrets have no owner.
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: GlobalResourceSet
metadata: {name: global}
spec:
  namespaceSelector: {}
  allClusters: true
  sourceNamespace: global-sources
  resources: [{kind: ConfigMap, name: global}]
  strategy: Reconcile
  rollout: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: global, namespace: global-sources}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: global}
    data:
      value: original
