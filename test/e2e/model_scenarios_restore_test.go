package e2e_test

import (
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runEtcdRestore returns target to its state before some edits and a rollout.
func (m *model) runEtcdRestore(target *modelCluster) {
	m.waitForConvergence()
	m.history.record("back up %s", target)
	backup := m.listRestorableObjects(target)
	m.incrementCounter()
	m.startImageRollout()
	m.runSteps(5)
	m.waitForConvergence()

	m.impairCluster(target, "disconnect, and restore the backup")
	m.restoreBackup(target, backup)
	m.recoverCluster(target)
	m.runSteps(2)
	if m.isSoak {
		// Restored instances are exempt from the checks of pruning, so replace them for the following rounds.
		m.waitForConvergence()
		for _, object := range newModelConfigMaps("", sharedObjectNames[1:]...) {
			m.deleteObject(target, object)
		}
	}
}

func (m *model) restoreBackup(c *modelCluster, backup []*unstructured.Unstructured) {
	c.link.Disconnect()
	m.updateState(func() {
		c.isRestored = true
		for _, object := range backup {
			if slices.Contains(sharedObjectNames, object.GetName()) {
				c.restoredUIDs.Insert(object.GetUID())
			}
		}
	})
	for _, object := range m.listRestorableObjects(c) {
		if !slices.ContainsFunc(backup, func(saved *unstructured.Unstructured) bool { return saved.GetUID() == object.GetUID() }) {
			Expect(c.server.Client.Delete(ctx, object)).To(Succeed())
		}
	}
	Expect(c.server.RestoreObjects(ctx, backup...)).To(Succeed())
}

// listRestorableObjects returns the objects and inventory ConfigMaps of the model's sets. The rest of the server's data
// belongs to other specs.
func (m *model) listRestorableObjects(c *modelCluster) (objects []*unstructured.Unstructured) {
	for _, kind := range []schema.GroupVersionKind{{Version: "v1", Kind: "ConfigMapList"}, {Group: "apps", Version: "v1", Kind: "DeploymentList"}} {
		for _, namespace := range []string{m.fixture.namespace, "kube-system"} {
			var list unstructured.UnstructuredList
			list.SetGroupVersionKind(kind)
			Expect(c.server.Client.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
			for _, object := range list.Items {
				if namespace == m.fixture.namespace || strings.HasSuffix(object.GetName(), m.fixture.uniqueName("")) {
					objects = append(objects, &object)
				}
			}
		}
	}
	return objects
}
