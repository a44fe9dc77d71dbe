package source

import (
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

var kubeconfigDecoder = &Decoder[*rest.Config]{Decode: func(object client.Object) (*rest.Config, error) {
	data := object.(*corev1.Secret).Data["value"] // ReadKubeconfig reads only Secrets.
	if len(data) == 0 {
		return nil, errors.Errorf(`Secret/%s is rejected: it has no key "value"`, object.GetName())
	}
	config, err := ParseKubeconfig(data)
	return config, errors.Wrapf(err, "Secret/%s is rejected", object.GetName())
}}

// KubeconfigID identifies a cluster's kubeconfig Secret.
func KubeconfigID(cluster client.ObjectKey) ID {
	return ID{Kind: addonsv1.SecretKind, Namespace: cluster.Namespace, Name: cluster.Name + "-kubeconfig"}
}

// ReadKubeconfig returns a cluster's credentials. It returns the same pointer until they change.
func (s *Session) ReadKubeconfig(cluster client.ObjectKey) (*rest.Config, error) {
	return kubeconfigDecoder.Read(s, KubeconfigID(cluster))
}
