package live

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// selectedNodeAnnotation is set on a claim by the scheduler when it places the first pod that uses the claim.
const selectedNodeAnnotation = "volume.kubernetes.io/selected-node"

type claimSpec struct {
	StorageClassName string `json:"storageClassName"`
	VolumeName       string `json:"volumeName"`
}

type claimStatus struct {
	Phase corev1.PersistentVolumeClaimPhase `json:"phase"`
}

func assessClaim(o *typedObject[claimSpec, claimStatus]) Health {
	switch o.status.Phase {
	case corev1.ClaimBound:
		return Health{}
	case corev1.ClaimLost:
		return Health{Status: Failed, Message: "the claim has lost its PersistentVolume"}
	case corev1.ClaimPending:
	}
	health := newProgressing("the claim is not Bound")
	class, isAnnotated := o.metadata.Annotations[corev1.BetaStorageClassAnnotation]
	if !isAnnotated {
		class = o.spec.StorageClassName
	}
	// A claim that names its volume is bound at once, whatever the binding mode.
	if class != "" && o.spec.VolumeName == "" && o.metadata.Annotations[selectedNodeAnnotation] == "" {
		health.Status, health.StorageClass = Unclaimed, class
	}
	return health
}

func waitsForConsumer(storageClass *partialObject) bool {
	var fields struct {
		Mode storagev1.VolumeBindingMode `json:"volumeBindingMode"`
	}
	return decodeField(storageClass.OtherFields, &fields) == nil && fields.Mode == storagev1.VolumeBindingWaitForFirstConsumer
}
