package framework

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NewCluster returns a minimal valid Cluster. It does not create the Cluster on a server.
func NewCluster(namespace, name string, labels map[string]string) *clusterv1.Cluster {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
	cluster.Spec.ClusterNetwork.Pods.CIDRBlocks = []string{"192.168.0.0/16"}
	return cluster
}

// AddCluster creates a kubeconfig Secret that points at link, and then the Cluster, with no status.
func (m *Management) AddCluster(ctx context.Context, cluster *clusterv1.Cluster, link *Link) error {
	if err := m.SetKubeconfig(ctx, cluster, link); err != nil {
		return err
	}
	return errors.WithStack(m.Client.Create(ctx, cluster))
}

// SetKubeconfig creates or updates the cluster's kubeconfig Secret, with the link's address and current token.
func (m *Management) SetKubeconfig(ctx context.Context, cluster *clusterv1.Cluster, link *Link) error {
	kubeconfig, err := EncodeKubeconfig(link.Config())
	if err != nil {
		return err
	}
	return m.Apply(ctx, NewKubeconfigSecret(cluster, kubeconfig))
}

// RotateCredentials replaces the token of link and updates the cluster's kubeconfig Secret. The old token then gets status 401.
func (m *Management) RotateCredentials(ctx context.Context, cluster *clusterv1.Cluster, link *Link) error {
	link.RotateToken()
	return m.SetKubeconfig(ctx, cluster, link)
}

// NewKubeconfigSecret returns the Secret in which Cluster API stores the kubeconfig of cluster.
func NewKubeconfigSecret(cluster *clusterv1.Cluster, kubeconfig []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: cluster.Name + "-kubeconfig",
			Labels: map[string]string{clusterv1.ClusterNameLabel: cluster.Name},
		},
		Type: clusterv1.ClusterSecretType,
		Data: map[string][]byte{"value": kubeconfig},
	}
}

// MarkProvisioned sets the status fields of cluster that clusterctl move and ClusterResourceSet wait for.
func (m *Management) MarkProvisioned(ctx context.Context, cluster *clusterv1.Cluster) error {
	patch := client.MergeFrom(cluster.DeepCopy())
	cluster.Status.Initialization = clusterv1.ClusterInitializationStatus{InfrastructureProvisioned: new(true), ControlPlaneInitialized: new(true)}
	meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
		Type: clusterv1.ClusterControlPlaneInitializedCondition, Status: metav1.ConditionTrue, Reason: clusterv1.ClusterControlPlaneInitializedReason,
	})
	return errors.WithStack(m.Client.Status().Patch(ctx, cluster, patch))
}
