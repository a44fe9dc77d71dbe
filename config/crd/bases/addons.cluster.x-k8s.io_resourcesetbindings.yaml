---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
  name: resourcesetbindings.addons.cluster.x-k8s.io
spec:
  group: addons.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: ResourceSetBinding
    listKind: ResourceSetBindingList
    plural: resourcesetbindings
    shortNames:
    - rsbinding
    singular: resourcesetbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.set.name
      name: Set
      type: string
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="ResourcesApplied")].status
      name: Applied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.revision
      name: Revision
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ResourceSetBinding records what one set has applied to one Cluster.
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
            description: spec records what the set has applied to the cluster.
            properties:
              anchorUID:
                description: anchorUID is the UID of the root owner ClusterRole (see
                  the set's rootOwner), if it exists.
                type: string
              clusterName:
                description: clusterName is the name of the Cluster, in the binding's
                  namespace, to which the set is applied.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              compressedObjects:
                description: compressedObjects replaces objects, as gzipped JSON,
                  if the inventory would otherwise be too large to store.
                format: byte
                type: string
              confirmedSequence:
                description: |-
                  confirmedSequence is the last sequence that is known to have been stored in the workload cluster. A lower one
                  there shows that the cluster was restored from a backup. Unless the set has an ApplyOnce source, it is updated
                  only along with another change of the record.
                format: int64
                type: integer
              earlierReapplies:
                description: |-
                  earlierReapplies has digests of the last 32 values that reapplied had before. A restore that brings one of them back
                  is not a new request.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              kubernetesVersion:
                description: |-
                  kubernetesVersion is the cluster's version: the lowest control plane version in the Cluster's status or, if the
                  status has none, the highest version that the cluster's API servers have reported.
                type: string
              objects:
                description: 'objects is the inventory: the objects that the set manages
                  in the cluster.'
                items:
                  description: AppliedObject is one entry of the inventory. Group,
                    kind, namespace and name identify it.
                  properties:
                    adopted:
                      description: 'adopted is true if the set did not create the
                        object, and has adoption: Own.'
                      type: boolean
                    anchored:
                      description: anchored is true if the object has an owner reference
                        to the root owner.
                      type: boolean
                    attempt:
                      description: attempt describes a request that may have created
                        a Job that expires, until its result is known.
                      properties:
                        hash:
                          description: hash is the hash of the content that was sent.
                          type: string
                        persisted:
                          description: persisted is true if the object has been seen
                            since.
                          type: boolean
                        time:
                          description: time is no later than the time at which the
                            request was sent.
                          format: date-time
                          type: string
                      required:
                      - hash
                      - time
                      type: object
                    autoscaled:
                      description: autoscaled is true if an autoscaler has taken over
                        spec.replicas. managedFields do not show that at 0 replicas.
                      type: boolean
                    awaitsStatus:
                      description: awaitsStatus is true for a new custom resource
                        until it has a status, or has had the time to get one.
                      type: boolean
                    ceded:
                      description: ceded lists digests of the paths that the set has
                        applied, and that only other field managers own now.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    created:
                      description: |-
                        created is true if the object was created by this set, or by a set from which this one took it over.
                        Only an object that is created or adopted can be deleted.
                      type: boolean
                    differs:
                      description: differs is true if ApplyOnce found the object with
                        other content.
                      type: boolean
                    dropped:
                      description: dropped lists the unknown fields that were omitted
                        when the object was applied.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    due:
                      description: due is true while an apply of the object is planned
                        and has not been confirmed.
                      type: boolean
                    earlier:
                      description: |-
                        earlier is true if an earlier set of the same name has applied the object, and no source of this one has
                        contained it yet. ApplyOnce leaves it as it is.
                      type: boolean
                    expires:
                      description: expires is true for a Job that is deleted automatically
                        after it finishes.
                      type: boolean
                    fields:
                      description: fields is a digest of the fields that the set owns.
                        It is empty if the set has not applied the object.
                      type: string
                    group:
                      description: group is the API group of the object.
                      type: string
                    hash:
                      description: |-
                        hash is the hash of the content that was applied. That of a sensitive object is keyed, by a Secret in the workload
                        cluster.
                      type: string
                    inherits:
                      description: inherits lists previous field managers whose fields
                        the next apply takes over.
                      items:
                        description: FieldTakeover identifies the fields to take over
                          from a previous field manager.
                        properties:
                          fields:
                            description: |-
                              fields limits the takeover to these fields, in the JSON format of managedFields. The default is all fields that
                              the manager owns.
                            type: string
                          manager:
                            description: manager is the field manager's name.
                            type: string
                        required:
                        - manager
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    keep:
                      description: keep is true if the object's kind or its prune
                        annotation forbids deleting it.
                      type: boolean
                    kind:
                      description: kind is the kind of the object.
                      type: string
                    lost:
                      description: |-
                        lost is true for an ApplyOnce object that is newer than the backup from which the cluster was restored. It is
                        created again if it does not exist.
                      type: boolean
                    name:
                      description: name is the name of the object.
                      type: string
                    namespace:
                      description: namespace is the namespace of the object. It is
                        empty for a cluster-scoped object.
                      type: string
                    outcome:
                      description: outcome is the last observed result of a Job that
                        expires. It outlasts the Job.
                      type: string
                    sensitive:
                      description: sensitive is true if the object's content is confidential.
                      type: boolean
                    settled:
                      description: settled is true if the object was Ready under an
                        earlier set of the same name.
                      type: boolean
                    shelters:
                      description: |-
                        shelters is true for a Namespace or CRD that contains an object which the set has orphaned. It is not deleted,
                        because that would delete the orphaned object too.
                      type: boolean
                    source:
                      description: source is the kind and name of the source that
                        contains the object.
                      type: string
                    uid:
                      description: uid is the UID of the object. It is empty while
                        the entry only records the intent to apply the object.
                      type: string
                    verified:
                      description: |-
                        verified identifies a state of the live object that matched the content. An object in any other state is read and
                        compared with its manifest.
                      type: string
                    warnings:
                      description: warnings lists the API server's warnings about
                        the last write.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    yields:
                      description: yields lists the owned fields that an autoscaler
                        or a CA injector may take over.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              reapplied:
                description: reapplied contains the last values of the reapply annotation
                  that the controller handled.
                properties:
                  binding:
                    description: binding is the value of the annotation on the binding.
                    type: string
                  set:
                    description: set is the value of the annotation on the set.
                    type: string
                type: object
              releasedAfter:
                description: |-
                  releasedAfter is the highest sequence after which an object may have been released. An object that a restore
                  brings back from such a record is released again, and never deleted.
                format: int64
                type: integer
              revision:
                description: revision is the last revision of the set that was assigned
                  to the cluster, even if it was only partly applied.
                type: string
              revisionDigest:
                description: |-
                  revisionDigest is a keyed hash of the revision's content, if a rollout has assigned one that includes a Secret. It
                  identifies that revision if the history is lost.
                type: string
              sequence:
                description: sequence increases with each change of the record. Of
                  two copies, the one with the higher sequence is newer.
                format: int64
                type: integer
              set:
                description: set refers to the set that is applied.
                properties:
                  kind:
                    description: kind is the kind of the set.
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
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              setDeleted:
                description: setDeleted is true if the set was deleted. A new set
                  of the same name creates the objects that are not listed.
                type: boolean
              sources:
                description: sources lists each source that has been applied.
                items:
                  description: AppliedSource records a source whose objects have all
                    been applied.
                  properties:
                    appliedAt:
                      description: appliedAt is when the last object of the source
                        was applied.
                      format: date-time
                      type: string
                    due:
                      description: due is true while a request to apply the source
                        again is pending.
                      type: boolean
                    hash:
                      description: hash is the hash of the applied objects, as rendered
                        for this cluster. It is keyed if any is sensitive.
                      type: string
                    kind:
                      description: kind is ConfigMap or Secret.
                      type: string
                    kubernetesVersion:
                      description: kubernetesVersion is the cluster's version when
                        reapplyOn was last evaluated.
                      type: string
                    name:
                      description: name is the name of the source, after variable
                        substitution.
                      type: string
                    settled:
                      description: settled is true once an ApplyOnce source has been
                        Ready. Its objects are no longer watched after that.
                      type: boolean
                  required:
                  - hash
                  - kind
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              staged:
                description: staged is true if revision was read from the history
                  of a rollout.
                type: boolean
              workloadUID:
                description: workloadUID is the UID of the workload cluster's kube-system
                  Namespace. A different UID means a different cluster.
                type: string
            required:
            - clusterName
            - set
            type: object
          status:
            description: status is the result of the last reconcile.
            properties:
              awaitsAdmission:
                description: awaitsAdmission is true if an edit of a source whose
                  name varies by cluster is waiting for the rollout.
                type: boolean
              conditions:
                description: |-
                  conditions represent the current state of the binding. The types are ResourcesApplied, Ready, Healthy and
                  Paused.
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
              differingObjectCount:
                description: differingObjectCount is the total number of such objects,
                  including those that are not listed.
                format: int32
                type: integer
              differingObjects:
                description: differingObjects lists the first 20 objects that ApplyOnce
                  found with other content, and left unchanged.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              droppedFields:
                description: 'droppedFields lists the first 20 fields that were omitted
                  because the set has unknownFields: Drop.'
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              failureCount:
                description: failureCount is the total number of failures, including
                  those that are not listed.
                format: int32
                type: integer
              failures:
                description: failures lists the first 20 failures, in a stable order.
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
              lastHealthy:
                description: lastHealthy is a digest of the applied workloads and
                  custom resources, from when they were last healthy.
                type: string
              observed:
                description: observed is a digest of the spec, sources and variables
                  that the conditions describe.
                type: string
              outdatedSources:
                description: outdatedSources lists the first 20 ApplyOnce sources
                  that have changed since they were applied.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              warnings:
                description: |-
                  warnings lists the first 20 warnings, including those of the API server. A warning does not affect the conditions'
                  status.
                items:
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
