package v1alpha1

// Content is the part of a spec that determines which objects are applied to a cluster. A revision is a snapshot of
// the Content and its sources.
//
// The revision hash covers the JSON of Content. A new field in it, or in a type that it contains, must be omitted
// when empty: otherwise every revision changes, which starts a rollout of every set that has spec.rollout.
type Content struct {
	// resources lists the sources: ConfigMaps and Secrets whose values are YAML or JSON manifests.
	// The value of a key that ends in .gz must be compressed with gzip. The order of the list does not matter.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Resources []Source `json:"resources,omitempty"`

	// defaultNamespace is the namespace of namespaced objects whose manifest does not specify one.
	// +kubebuilder:default=default
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	DefaultNamespace string `json:"defaultNamespace,omitempty"`

	// variables are evaluated for each cluster. Manifests, patches and source names refer to a variable with a dollar
	// sign followed by its name in braces. References to names that are not declared here are not substituted.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Variables []Variable `json:"variables,omitempty"`

	// patches are applied in order to the objects of all sources. A patch that matches no object is an error.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Patches []Patch `json:"patches,omitempty"`
}

// The values of Source.Kind.
const (
	ConfigMapKind = "ConfigMap"
	SecretKind    = "Secret"
)

// Source refers to a ConfigMap or Secret in the set's namespace.
type Source struct {
	// kind is ConfigMap or Secret. A Secret must have the type addons.cluster.x-k8s.io/resource-set,
	// or the label addons.cluster.x-k8s.io/resource-set-source: "true".
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	// +required
	Kind string `json:"kind"`

	// name is the name of the ConfigMap or Secret. It may contain variables.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`

	// strategy overrides the set's strategy for this source.
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// reapplyOn adds to the set's reapplyOn for this source.
	// +listType=set
	// +kubebuilder:validation:MaxItems=1
	// +optional
	ReapplyOn []Trigger `json:"reapplyOn,omitempty"`

	// when is a CEL expression that can use cluster and kubernetesVersion. The source is applied only to clusters for
	// which it is true. Example: kubernetesVersion.minor >= 33.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	When string `json:"when,omitempty"`

	// copyTo copies the ConfigMap or Secret itself to the workload cluster, instead of reading manifests from it.
	// The copy is kept in sync regardless of the set's strategy, unless this source has strategy: ApplyOnce.
	// +optional
	CopyTo *CopyTarget `json:"copyTo,omitempty"`
}

// CopyTarget is the namespace and name of a copied source in the workload cluster.
type CopyTarget struct {
	// namespace is the namespace of the copy. The default is the set's defaultNamespace.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// name is the name of the copy. The default is the source's name.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`
}

// Variable is a named value. It has exactly one of value, expression, configMapKeyRef and secretKeyRef.
// +kubebuilder:validation:XValidation:rule="[has(self.value), has(self.expression), has(self.configMapKeyRef), has(self.secretKeyRef)].filter(x, x).size() == 1",message="set exactly one of value, expression, configMapKeyRef and secretKeyRef"
type Variable struct {
	// name is the name of the variable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	// +required
	Name string `json:"name"`

	// value is a literal string.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	Value *string `json:"value,omitempty"`

	// expression is a CEL expression that can use cluster and kubernetesVersion. Example: cluster.metadata.name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Expression string `json:"expression,omitempty"`

	// configMapKeyRef reads the value from a key of a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeyReference `json:"configMapKeyRef,omitempty"`

	// secretKeyRef reads the value from a key of a Secret. The Secret must have the same type or label as a Secret
	// that is used as a source.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`
}

// KeyReference refers to one key of a ConfigMap or Secret in the set's namespace.
type KeyReference struct {
	// name is the name of the ConfigMap or Secret. It may contain variables that are declared earlier in the list.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`

	// key is the data key to read.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	Key string `json:"key"`
}

// Patch modifies objects, like a patch in a kustomization.
type Patch struct {
	// target selects the objects to patch. Without a target, a strategic merge patch applies to the object that it names.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`

	// patch is a strategic merge patch or a list of JSON 6902 operations, in YAML or JSON. It may contain variables.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	// +required
	Patch string `json:"patch"`
}

// PatchTarget selects objects. An object must match every field that is set.
type PatchTarget struct {
	// group is a regular expression that must match the whole API group.
	// +optional
	Group string `json:"group,omitempty"`

	// version is a regular expression that must match the whole API version.
	// +optional
	Version string `json:"version,omitempty"`

	// kind is a regular expression that must match the whole kind.
	// +optional
	Kind string `json:"kind,omitempty"`

	// name is a regular expression that must match the whole name.
	// +optional
	Name string `json:"name,omitempty"`

	// namespace is a regular expression that must match the whole namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// labelSelector selects objects by label, in the syntax of kubectl's --selector flag.
	// +optional
	LabelSelector string `json:"labelSelector,omitempty"`

	// annotationSelector selects objects by annotation, in the same syntax as labelSelector.
	// +optional
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}
