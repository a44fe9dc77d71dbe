---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: globalresourcesets.addons.cluster.x-k8s.io
spec:
  group: addons.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: GlobalResourceSet
    listKind: GlobalResourceSetList
    plural: globalresourcesets
    shortNames:
    - grsset
    singular: globalresourceset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.strategy
      name: Strategy
      type: string
    - jsonPath: .status.clusters.matched
      name: Matched
      type: integer
    - jsonPath: .status.clusters.applied
      name: Applied
      type: integer
    - jsonPath: .status.clusters.ready
      name: Ready
      type: integer
    - jsonPath: .status.clusters.failed
      name: Failed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="ResourcesApplied")].reason
      name: Reason
      type: string
    - jsonPath: .status.clusters.unhealthy
      name: Unhealthy
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="ResourcesApplied")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GlobalResourceSet applies the manifests in one namespace's ConfigMaps
          and Secrets to Clusters in many namespaces.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: 'spec is the desired state: which objects are applied to
              which clusters, and how.'
            properties:
              adoption:
                description: |-
                  adoption specifies how to treat an object that existed before the set applied it. Share, the default, never
                  deletes it. Own counts it as created by this set, so that prune, deletionPolicy, onImmutableChange and rootOwner
                  may delete it.
                enum:
                - Share
                - Own
                type: string
              allClusters:
                description: allClusters selects every Cluster. It is mutually exclusive
                  with clusterSelector.
                type: boolean
              clusterSelector:
                description: clusterSelector selects Clusters by label. An empty selector
                  is rejected; use allClusters to select every Cluster.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              defaultNamespace:
                default: default
                description: defaultNamespace is the namespace of namespaced objects
                  whose manifest does not specify one.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              deletionPolicy:
                default: Orphan
                description: |-
                  deletionPolicy specifies what happens when a cluster is deselected or the set is deleted.
                  Orphan leaves the objects in the cluster. Delete uninstalls them, except for those that prune would retain.
                enum:
                - Orphan
                - Delete
                type: string
              dependsOn:
                description: dependsOn lists the sets that must be Ready on a cluster
                  before this set is applied to it.
                items:
                  description: Dependency refers to a set that must be Ready before
                    the dependent set is applied.
                  properties:
                    kind:
                      description: kind is the kind of the set. The default is the
                        kind of the dependent set.
                      enum:
                      - ResourceSet
                      - GlobalResourceSet
                      type: string
                    name:
                      description: name is the name of the set.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              drift:
                default: Repair
                description: |-
                  drift specifies what happens when an object of a Reconcile source is modified or deleted in the workload cluster.
                  Repair applies the object again, Report only reports the drift, and Ignore disables drift detection.
                  Fields that other clients add are not drift.
                enum:
                - Repair
                - Report
                - Ignore
                type: string
              healthChecks:
                description: healthChecks defines the health of kinds that follow
                  no convention. A kind may be listed once.
                items:
                  description: |-
                    HealthCheck replaces the built-in health rules for one kind. Its CEL expressions can use the fields apiVersion, kind,
                    metadata, spec, status and data of the live object, and self for the whole object. They are evaluated in the order
                    inProgress, failed, current, and the first that is true decides. If none is, the object is in progress.
                  properties:
                    apiVersion:
                      description: apiVersion is the API group and version of the
                        kind. The check applies to every version of that group.
                      maxLength: 317
                      minLength: 1
                      type: string
                    current:
                      description: current is true for a healthy object.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    failed:
                      description: failed is true for an object that has failed.
                      maxLength: 4096
                      type: string
                    inProgress:
                      description: inProgress is true for an object that is not healthy
                        yet.
                      maxLength: 4096
                      type: string
                    kind:
                      description: kind is the kind of the objects.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - apiVersion
                  - current
                  - kind
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              ignoreDifferences:
                description: |-
                  ignoreDifferences lists fields that are set when an object is created. After that, a different value is not drift,
                  and no edit or repair changes it.
                items:
                  description: IgnoreRule selects fields that the set applies when
                    it creates an object, and leaves to other clients afterwards.
                  properties:
                    jsonPointers:
                      description: |-
                        jsonPointers lists fields in the syntax of RFC 6901, such as /webhooks/0/failurePolicy. A list index refers to
                        the manifest.
                      items:
                        maxLength: 1024
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    managers:
                      description: managers selects every field that one of these
                        field managers owns.
                      items:
                        maxLength: 128
                        minLength: 1
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    target:
                      description: target selects objects, as in a patch. The default
                        is every object of the set.
                      properties:
                        annotationSelector:
                          description: annotationSelector selects objects by annotation,
                            in the same syntax as labelSelector.
                          type: string
                        group:
                          description: group is a regular expression that must match
                            the whole API group.
                          type: string
                        kind:
                          description: kind is a regular expression that must match
                            the whole kind.
                          type: string
                        labelSelector:
                          description: labelSelector selects objects by label, in
                            the syntax of kubectl's --selector flag.
                          type: string
                        name:
                          description: name is a regular expression that must match
                            the whole name.
                          type: string
                        namespace:
                          description: namespace is a regular expression that must
                            match the whole namespace.
                          type: string
                        version:
                          description: version is a regular expression that must match
                            the whole API version.
                          type: string
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: set jsonPointers, managers or both
                    rule: has(self.jsonPointers) || has(self.managers)
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              namespaceSelector:
                description: namespaceSelector selects, by label, the namespaces in
                  which Clusters are selected. {} selects all namespaces.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              onImmutableChange:
                default: Fail
                description: |-
                  onImmutableChange specifies what happens when an update changes an immutable field. Fail reports the field.
                  Recreate deletes the object and creates it again, after a dry run of the new object succeeds.
                  CRDs, Namespaces, PersistentVolumes, PersistentVolumeClaims and objects that the set did not create are never
                  recreated.
                enum:
                - Fail
                - Recreate
                type: string
              patches:
                description: patches are applied in order to the objects of all sources.
                  A patch that matches no object is an error.
                items:
                  description: Patch modifies objects, like a patch in a kustomization.
                  properties:
                    patch:
                      description: patch is a strategic merge patch or a list of JSON
                        6902 operations, in YAML or JSON. It may contain variables.
                      maxLength: 65536
                      minLength: 1
                      type: string
                    target:
                      description: target selects the objects to patch. Without a
                        target, a strategic merge patch applies to the object that
                        it names.
                      properties:
                        annotationSelector:
                          description: annotationSelector selects objects by annotation,
                            in the same syntax as labelSelector.
                          type: string
                        group:
                          description: group is a regular expression that must match
                            the whole API group.
                          type: string
                        kind:
                          description: kind is a regular expression that must match
                            the whole kind.
                          type: string
                        labelSelector:
                          description: labelSelector selects objects by label, in
                            the syntax of kubectl's --selector flag.
                          type: string
                        name:
                          description: name is a regular expression that must match
                            the whole name.
                          type: string
                        namespace:
                          description: namespace is a regular expression that must
                            match the whole namespace.
                          type: string
                        version:
                          description: version is a regular expression that must match
                            the whole API version.
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              prune:
                description: |-
                  prune deletes the objects that this set created when they, or their source, are removed from the set.
                  CRDs, Namespaces, PersistentVolumes and PersistentVolumeClaims are retained unless they have the annotation
                  addons.cluster.x-k8s.io/prune: "true".
                type: boolean
              reapplyOn:
                description: reapplyOn lists events on which every ApplyOnce source
                  is applied again, with its current content.
                items:
                  description: Trigger is an event on which ApplyOnce sources are
                    applied again.
                  enum:
                  - KubernetesUpgrade
                  type: string
                maxItems: 1
                type: array
                x-kubernetes-list-type: set
              resources:
                description: |-
                  resources lists the sources: ConfigMaps and Secrets whose values are YAML or JSON manifests.
                  The value of a key that ends in .gz must be compressed with gzip. The order of the list does not matter.
                items:
                  description: Source refers to a ConfigMap or Secret in the set's
                    namespace.
                  properties:
                    copyTo:
                      description: |-
                        copyTo copies the ConfigMap or Secret itself to the workload cluster, instead of reading manifests from it.
                        The copy is kept in sync regardless of the set's strategy, unless this source has strategy: ApplyOnce.
                      properties:
                        name:
                          description: name is the name of the copy. The default is
                            the source's name.
                          maxLength: 253
                          type: string
                        namespace:
                          description: namespace is the namespace of the copy. The
                            default is the set's defaultNamespace.
                          maxLength: 253
                          type: string
                      type: object
                    kind:
                      description: |-
                        kind is ConfigMap or Secret. A Secret must have the type addons.cluster.x-k8s.io/resource-set,
                        or the label addons.cluster.x-k8s.io/resource-set-source: "true".
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    name:
                      description: name is the name of the ConfigMap or Secret. It
                        may contain variables.
                      maxLength: 253
                      minLength: 1
                      type: string
                    reapplyOn:
                      description: reapplyOn adds to the set's reapplyOn for this
                        source.
                      items:
                        description: Trigger is an event on which ApplyOnce sources
                          are applied again.
                        enum:
                        - KubernetesUpgrade
                        type: string
                      maxItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    strategy:
                      description: strategy overrides the set's strategy for this
                        source.
                      enum:
                      - ApplyOnce
                      - Reconcile
                      type: string
                    when:
                      description: |-
                        when is a CEL expression that can use cluster and kubernetesVersion. The source is applied only to clusters for
                        which it is true. Example: kubernetesVersion.minor >= 33.
                      maxLength: 4096
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              rollout:
                description: |-
                  rollout applies content changes to a limited number of clusters at a time. If it is not set, all clusters are
                  updated at once.
                properties:
                  first:
                    description: first selects the canary clusters, which are updated
                      before all others. The others wait until one has passed.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 1
                    description: |-
                      maxUnavailable is the maximum number of clusters that are updated at the same time. It is an absolute number or
                      a percentage of the clusters. A percentage is rounded down, to a minimum of 1.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a positive number, or a percentage from 1%
                        to 100%
                      rule: 'type(self) == int ? self >= 1 : self.matches(''^([1-9][0-9]?|100)%$'')'
                  minReadySeconds:
                    description: minReadySeconds is how long an updated cluster must
                      stay Ready before its update counts as successful.
                    format: int32
                    minimum: 0
                    type: integer
                  onFailure:
                    default: Halt
                    description: |-
                      onFailure specifies what happens when a cluster fails or exceeds the progress deadline. Halt stops the rollout.
                      Rollback also returns the updated clusters to the last good revision. Both last until the content changes.
                    enum:
                    - Halt
                    - Rollback
                    type: string
                  progressDeadlineSeconds:
                    default: 600
                    description: progressDeadlineSeconds is how long an updated cluster
                      may take to become Ready.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              rootOwner:
                description: |-
                  rootOwner creates an empty ClusterRole in each workload cluster, as the owner of the objects that this set created.
                  Deleting that ClusterRole uninstalls the add-on, except for the objects that prune would retain.
                type: boolean
              sourceNamespace:
                description: sourceNamespace is the namespace of the sources, and
                  of the ConfigMaps and Secrets that variables refer to.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              strategy:
                default: ApplyOnce
                description: |-
                  strategy is the default strategy for all sources. ApplyOnce creates the objects of a source and does not update
                  them afterwards. Reconcile also applies later changes to the source, and detects drift.
                enum:
                - ApplyOnce
                - Reconcile
                type: string
              unknownFields:
                default: Reject
                description: |-
                  unknownFields specifies how to handle a field that is not in the workload cluster's schema. Reject reports the
                  object as failed. Drop applies the object without the field, and lists the field in the binding's status.
                enum:
                - Reject
                - Drop
                type: string
              variables:
                description: |-
                  variables are evaluated for each cluster. Manifests, patches and source names refer to a variable with a dollar
                  sign followed by its name in braces. References to names that are not declared here are not substituted.
                items:
                  description: Variable is a named value. It has exactly one of value,
                    expression, configMapKeyRef and secretKeyRef.
                  properties:
                    configMapKeyRef:
                      description: configMapKeyRef reads the value from a key of a
                        ConfigMap.
                      properties:
                        key:
                          description: key is the data key to read.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: name is the name of the ConfigMap or Secret.
                            It may contain variables that are declared earlier in
                            the list.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    expression:
                      description: 'expression is a CEL expression that can use cluster
                        and kubernetesVersion. Example: cluster.metadata.name.'
                      maxLength: 4096
                      minLength: 1
                      type: string
                    name:
                      description: name is the name of the variable.
                      maxLength: 63
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                    secretKeyRef:
                      description: |-
                        secretKeyRef reads the value from a key of a Secret. The Secret must have the same type or label as a Secret
                        that is used as a source.
                      properties:
                        key:
                          description: key is the data key to read.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: name is the name of the ConfigMap or Secret.
                            It may contain variables that are declared earlier in
                            the list.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    value:
                      description: value is a literal string.
                      maxLength: 65536
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of value, expression, configMapKeyRef
                      and secretKeyRef
                    rule: '[has(self.value), has(self.expression), has(self.configMapKeyRef),
                      has(self.secretKeyRef)].filter(x, x).size() == 1'
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - namespaceSelector
            - sourceNamespace
            type: object
            x-kubernetes-validations:
            - message: 'set either a clusterSelector that is not empty, or allClusters:
                true'
              rule: (has(self.allClusters) && self.allClusters) != (has(self.clusterSelector)
                && ((has(self.clusterSelector.matchLabels) && size(self.clusterSelector.matchLabels)
                > 0) || (has(self.clusterSelector.matchExpressions) && size(self.clusterSelector.matchExpressions)
                > 0)))
          status:
            default:
              observedGeneration: -1
            description: status is the observed state, aggregated from the set's bindings.
            properties:
              clusters:
                description: clusters counts the selected clusters by state.
                properties:
                  applied:
                    description: applied is the number of clusters to which the current
                      content is applied.
                    format: int32
                    type: integer
                  failed:
                    description: failed is the number of clusters that are not applied
                      and have a failure or are unhealthy.
                    format: int32
                    type: integer
                  healthy:
                    description: healthy is the number of clusters whose objects are
                      healthy, on whichever revision they have.
                    format: int32
                    type: integer
                  matched:
                    description: matched is the number of selected clusters.
                    format: int32
                    type: integer
                  ready:
                    description: ready is the number of applied clusters whose objects
                      are healthy.
                    format: int32
                    type: integer
                  unhealthy:
                    description: |-
                      unhealthy is the number of clusters on which an object has failed or has lost its readiness, on whichever
                      revision they have.
                    format: int32
                    type: integer
                  waiting:
                    description: |-
                      waiting is the number of clusters that are provisioning, paused, being updated, or waiting for a dependency or
                      a rollout.
                    format: int32
                    type: integer
                type: object
              conditions:
                description: |-
                  conditions represent the current state of the set. The types are ResourcesApplied, Ready, Healthy, Paused
                  and Movable.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failures:
                description: failures lists the first 20 failures, in a stable order.
                  Each binding lists the failures of its own cluster.
                items:
                  description: Failure describes one error.
                  properties:
                    cluster:
                      description: cluster is the Cluster on which the failure occurred.
                        It is empty for a failure of the set itself, and in a binding.
                      type: string
                    message:
                      description: message names the source or object, and the cause.
                      type: string
                    reason:
                      description: reason is a CamelCase identifier for the category
                        of the failure.
                      type: string
                    transient:
                      description: |-
                        transient is true if the cause is an overloaded or failing server, and not the content. Such a failure stops a
                        rollout only at its progress deadline.
                      type: boolean
                  required:
                  - message
                  - reason
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes. It is -1 until the first reconcile.
                format: int64
                type: integer
              revision:
                description: 'revision is a hash of the content that all clusters
                  share: the sources, variables and patches.'
                type: string
              rollout:
                description: rollout is the progress of a set that has spec.rollout.
                properties:
                  lastGood:
                    description: lastGood is the last revision whose rollout completed.
                      It is applied to new clusters.
                    type: string
                  message:
                    description: message describes what the rollout is waiting for,
                      or on which cluster and why it stopped.
                    type: string
                  phase:
                    description: phase is Progressing, Complete, Halted or RolledBack.
                    type: string
                  target:
                    description: target is the revision being rolled out.
                    type: string
                  updated:
                    description: updated is the number of clusters to which all of
                      the target revision is applied.
                    format: int32
                    type: integer
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
