package live

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReadCRDHealth returns the health of a CRD in JSON, which is Healthy once it is established. It decodes only the
// conditions, because schemas are large.
func ReadCRDHealth(object []byte) Health {
	var crd struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if json.Unmarshal(object, &crd) == nil && meta.IsStatusConditionTrue(crd.Status.Conditions, "Established") {
		return Health{}
	}
	if accepted := meta.FindStatusCondition(crd.Status.Conditions, "NamesAccepted"); accepted != nil && accepted.Status == metav1.ConditionFalse {
		return Health{Status: Failed, Message: accepted.Message}
	}
	return Health{Status: Progressing, Message: "the CRD is not established"}
}
