package engine

import (
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// kubeadmTimeout ends the wait on a cluster whose kubeadm skips the kube-proxy phase.
const kubeadmTimeout = 2 * time.Minute

// lastKubeadmObject is the last object that kubeadm init creates.
var lastKubeadmObject = live.WatchScope{
	Resource:  live.Resource{Group: rbacv1.GroupName, Version: "v1", Kind: "RoleBinding", Plural: "rolebindings", Namespaced: true},
	Namespace: metav1.NamespaceSystem, Name: "kube-proxy",
}

// waitsForKubeadm reports whether the write of key must wait for kubeadm init, and if so schedules the next sync. That
// applies to the objects that kubeadm would overwrite, and to admission configurations, which could make it fail.
func (s *syncScope) waitsForKubeadm(key manifest.Key) bool {
	remaining := kubeadmTimeout - time.Since(s.conn.ClusterCreationTime)
	if !s.request.WaitForKubeadm || remaining <= 0 || s.state.kubeadmFinished {
		return false
	}
	if !manifest.IsAdmission(key.GroupKind()) && !isWrittenByKubeadm(key) {
		return false
	}
	if state, known := s.conn.Lookup(lastKubeadmObject, lastKubeadmObject.Namespace, lastKubeadmObject.Name); known && !state.NotFound {
		s.state.kubeadmFinished = true
		return false
	}
	s.addRetryWatch(lastKubeadmObject)
	s.requeueAfter(remaining)
	return true
}

func isWrittenByKubeadm(key manifest.Key) bool {
	if key.Namespace == metav1.NamespaceSystem {
		return slices.Contains([]string{"coredns", "kube-dns", "kube-proxy"}, key.Name)
	}
	return key.Group == rbacv1.GroupName && slices.Contains([]string{"system:coredns", "kubeadm:node-proxier"}, key.Name)
}
