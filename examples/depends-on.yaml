# Each cluster labelled example=depends-on gets the Backup once the set that installs its CRD is Ready there.
# When the label is removed, the set with the Backup is uninstalled first.
apiVersion: v1
kind: ConfigMap
metadata:
  name: backup-api
data:
  crd.yaml: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: backups.example.com
    spec:
      group: example.com
      scope: Namespaced
      names:
        kind: Backup
        plural: backups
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
                  schedule:
                    type: string
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: nightly-backup
data:
  backup.yaml: |
    apiVersion: example.com/v1
    kind: Backup
    metadata:
      name: nightly
    spec:
      schedule: "0 3 * * *"
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: backup-api
spec:
  clusterSelector:
    matchLabels:
      example: depends-on
  strategy: Reconcile
  deletionPolicy: Delete
  resources:
  - kind: ConfigMap
    name: backup-api
---
apiVersion: addons.cluster.x-k8s.io/v1alpha1
kind: ResourceSet
metadata:
  name: depends-on
spec:
  clusterSelector:
    matchLabels:
      example: depends-on
  strategy: Reconcile
  deletionPolicy: Delete
  dependsOn:
  - name: backup-api
  resources:
  - kind: ConfigMap
    name: nightly-backup
