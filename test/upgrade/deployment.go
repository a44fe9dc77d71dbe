package upgrade

import (
	"context"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GetImage returns the image of the Deployment name in the default namespace.
func (w Workload) GetImage(ctx context.Context, name string) (string, error) {
	deployment, err := w.getDeployment(ctx, name)
	if err != nil {
		return "", err
	}
	return deployment.Spec.Template.Spec.Containers[0].Image, nil
}

// MarkAvailable sets the status of the Deployment name to available. It fails unless the Deployment has image.
func (w Workload) MarkAvailable(ctx context.Context, name, image string) error {
	return w.setDeploymentStatus(ctx, name, image, appsv1.DeploymentStatus{
		ReadyReplicas: 1, AvailableReplicas: 1,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	})
}

// MarkFailed sets the status of the Deployment name to failed. It fails unless the Deployment has image.
func (w Workload) MarkFailed(ctx context.Context, name, image string) error {
	return w.setDeploymentStatus(ctx, name, image, appsv1.DeploymentStatus{Conditions: []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded"},
	}})
}

func (w Workload) setDeploymentStatus(ctx context.Context, name, image string, status appsv1.DeploymentStatus) error {
	deployment, err := w.getDeployment(ctx, name)
	if err != nil {
		return err
	}
	if actual := deployment.Spec.Template.Spec.Containers[0].Image; actual != image {
		return errors.Errorf("Deployment %s in cluster %s has image %s, expected %s", name, w.Name, actual, image)
	}
	status.ObservedGeneration, status.Replicas, status.UpdatedReplicas = deployment.Generation, 1, 1
	deployment.Status = status
	return errors.WithStack(w.Client.Status().Update(ctx, deployment, client.FieldOwner("kube-controller-manager")))
}

func (w Workload) getDeployment(ctx context.Context, name string) (*appsv1.Deployment, error) {
	deployment := &appsv1.Deployment{}
	err := w.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: name}, deployment)
	return deployment, errors.Wrapf(err, "cluster %s", w.Name)
}
