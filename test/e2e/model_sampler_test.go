package e2e_test

import (
	"context"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// sampleIntervalPerCluster keeps the sampler's request rate independent of the number of clusters.
const sampleIntervalPerCluster = 40 * time.Millisecond

// modelSample is one read of the management cluster and then of every workload cluster, bypassing all links.
type modelSample struct {
	startTime time.Time
	// sets maps the name of a modelSet to its ResourceSet.
	sets     map[string]*addonsv1.ResourceSet
	bindings []addonsv1.ResourceSetBinding
	objects  map[*modelCluster]map[string]sampledObject
}

// sampledObject is a live object in a workload cluster.
type sampledObject struct {
	client.Object
	// value has the same meaning as in modelObject.
	value     string
	isHealthy bool
}

// findCondition returns the condition of set, or nil if it is missing or refers to an earlier generation.
func (s *modelSample) findCondition(set *modelSet, conditionType string) *metav1.Condition {
	if live := s.sets[set.name]; live != nil {
		if condition := meta.FindStatusCondition(live.Status.Conditions, conditionType); condition != nil && condition.ObservedGeneration == live.Generation {
			return condition
		}
	}
	return nil
}

func (s *modelSample) isTrue(set *modelSet, conditionType string) bool {
	condition := s.findCondition(set, conditionType)
	return condition != nil && condition.Status == metav1.ConditionTrue
}

// checkTrue returns an error unless the condition of set is True.
func (s *modelSample) checkTrue(set *modelSet, conditionType string) error {
	if s.isTrue(set, conditionType) {
		return nil
	}
	return errors.Errorf("set %s has %s", set.name, s.describeCondition(set, conditionType))
}

func (s *modelSample) describeCondition(set *modelSet, conditionType string) string {
	if condition := s.findCondition(set, conditionType); condition != nil {
		return conditionType + "=" + formatCondition([]metav1.Condition{*condition}, conditionType, 0)
	}
	return "no current condition " + conditionType
}

func (s *modelSample) findBinding(set *modelSet, c *modelCluster) *addonsv1.ResourceSetBinding {
	index := slices.IndexFunc(s.bindings, func(binding addonsv1.ResourceSetBinding) bool {
		return binding.Spec.Set.Name == c.fixture.uniqueName(set.name) && binding.Spec.ClusterName == c.object.Name
	})
	if index < 0 {
		return nil
	}
	return &s.bindings[index]
}

// startSampler passes samples to the oracle and to the simulated Deployment controller, until the spec ends.
func (m *model) startSampler() {
	samplerCtx, cancel := context.WithCancel(ctx)
	var group wait.Group
	group.Start(func() {
		defer GinkgoRecover()
		wait.NonSlidingUntilWithContext(samplerCtx, m.processSample, time.Duration(len(m.clusters))*sampleIntervalPerCluster)
	})
	DeferCleanup(func() {
		cancel()
		group.Wait()
	})
}

func (m *model) processSample(samplerCtx context.Context) {
	sample, err := m.readSample(samplerCtx)
	m.mu.Lock()
	if m.oracle.sampleErr = err; err == nil {
		m.checkSample(sample)
	}
	m.mu.Unlock()
	if err == nil {
		m.updateDeploymentStatuses(samplerCtx, sample)
	}
}

func (m *model) readSample(samplerCtx context.Context) (*modelSample, error) {
	sample := &modelSample{startTime: time.Now(), sets: map[string]*addonsv1.ResourceSet{}, objects: map[*modelCluster]map[string]sampledObject{}}
	var (
		sets     addonsv1.ResourceSetList
		bindings addonsv1.ResourceSetBindingList
	)
	if err := m.listInNamespace(samplerCtx, management.Client, &sets, &bindings); err != nil {
		return nil, err
	}
	for _, set := range sets.Items {
		sample.sets[strings.TrimSuffix(set.Name, m.fixture.uniqueName(""))] = &set
	}
	sample.bindings = bindings.Items
	for _, c := range m.clusters {
		objects, err := m.readObjects(samplerCtx, c)
		if err != nil {
			return nil, err
		}
		sample.objects[c] = objects
	}
	return sample, nil
}

func (m *model) readObjects(samplerCtx context.Context, c *modelCluster) (map[string]sampledObject, error) {
	var (
		configMaps  corev1.ConfigMapList
		deployments appsv1.DeploymentList
		jobs        batchv1.JobList
	)
	if err := m.listInNamespace(samplerCtx, c.server.Client, &configMaps, &deployments, &jobs); err != nil {
		return nil, err
	}
	objects := map[string]sampledObject{}
	for _, configMap := range configMaps.Items {
		objects[configMap.Name] = sampledObject{&configMap, configMap.Data["value"], true}
	}
	for _, d := range deployments.Items {
		isAvailable := d.Status.ObservedGeneration == d.Generation && d.Status.AvailableReplicas > 0
		objects[d.Name] = sampledObject{&d, d.Spec.Template.Spec.Containers[0].Image, isAvailable}
	}
	for _, job := range jobs.Items {
		objects[job.Name] = sampledObject{&job, job.Spec.Template.Spec.Containers[0].Image, job.Status.Succeeded > 0}
	}
	return objects, nil
}

func (m *model) listInNamespace(samplerCtx context.Context, reader client.Reader, lists ...client.ObjectList) error {
	for _, list := range lists {
		if err := reader.List(samplerCtx, list, client.InNamespace(m.fixture.namespace)); err != nil {
			return errors.Wrapf(err, "failed to read %T", list)
		}
	}
	return nil
}
