package upgrade_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

func getSet(name string) *addonsv1.ResourceSet {
	GinkgoHelper()
	set := &addonsv1.ResourceSet{}
	Expect(env.Management.Client.Get(ctx, client.ObjectKey{Namespace: upgrade.Namespace, Name: name}, set)).To(Succeed())
	return set
}

func getBinding(setName string, cluster upgrade.Workload) (*addonsv1.ResourceSetBinding, error) {
	name := addonsv1.SetReference{Kind: addonsv1.ResourceSetKind, Name: setName}.BindingName(cluster.Name)
	binding := &addonsv1.ResourceSetBinding{}
	return binding, env.Management.Client.Get(ctx, client.ObjectKey{Namespace: upgrade.Namespace, Name: name}, binding)
}

func isBindingReady(binding *addonsv1.ResourceSetBinding) bool {
	return meta.IsStatusConditionTrue(binding.Status.Conditions, addonsv1.ReadyCondition)
}

// updateManagementObject reads the object name into object, calls mutate and updates it, retrying on conflict.
func updateManagementObject[T client.Object](name string, object T, mutate func(T)) {
	GinkgoHelper()
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := env.Management.Client.Get(ctx, client.ObjectKey{Namespace: upgrade.Namespace, Name: name}, object); err != nil {
			return err
		}
		mutate(object)
		return env.Management.Client.Update(ctx, object)
	})).To(Succeed())
}

func newConfigMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}, Data: data}
}

func getConfigMapValue(cluster upgrade.Workload, name string) (string, error) {
	configMap := newConfigMap(name, nil)
	err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(configMap), configMap)
	return configMap.Data["value"], err
}
