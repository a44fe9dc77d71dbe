package desiredstate

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
	"github.com/capi-resourceset/resourceset/internal/revision"
)

// TemplateCache compiles each set's content once. The zero value is ready to use.
type TemplateCache struct {
	mu   sync.Mutex
	sets map[management.SetKey]*compiledTemplate
}

type compiledTemplate struct {
	content  addonsv1.Content
	template *render.Template
	// ignoreRules is compiled from ignoreDifferences, which is no part of a revision.
	ignoreDifferences []addonsv1.IgnoreRule
	ignoreRules       render.IgnoreRules
	// healthChecks is compiled from healthCheckSpecs, which is no part of a revision either.
	healthCheckSpecs []addonsv1.HealthCheck
	healthChecks     render.HealthChecks
	healthCheckErr   error
	// policyErr has the errors of both ignoreDifferences and healthCheckSpecs.
	policyErr error
	err       error
}

func (c *TemplateCache) getTemplate(set addonsv1.Set) *compiledTemplate {
	key, content := management.KeyOfSet(set), revision.NormalizeContent(set.SetSpec())
	ignoreDifferences, healthCheckSpecs := set.SetSpec().IgnoreDifferences, set.SetSpec().HealthChecks
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.sets[key]
	hasSameChecks := old != nil && slices.Equal(old.healthCheckSpecs, healthCheckSpecs)
	if hasSameChecks && reflect.DeepEqual(old.content, content) && reflect.DeepEqual(old.ignoreDifferences, ignoreDifferences) {
		return old
	}
	if c.sets == nil {
		c.sets = map[management.SetKey]*compiledTemplate{}
	}
	compiled := &compiledTemplate{content: content, ignoreDifferences: ignoreDifferences, healthCheckSpecs: slices.Clone(healthCheckSpecs)}
	compiled.template, compiled.err = render.Compile(content)
	compiled.ignoreRules, compiled.policyErr = render.CompileIgnoreRules(ignoreDifferences)
	if hasSameChecks {
		// Other pointers would restart the watches of these kinds.
		compiled.healthChecks, compiled.healthCheckErr = old.healthChecks, old.healthCheckErr
	} else {
		compiled.healthChecks, compiled.healthCheckErr = render.CompileHealthChecks(healthCheckSpecs)
	}
	compiled.policyErr = joinErrors(compiled.policyErr, compiled.healthCheckErr)
	c.sets[key] = compiled
	return compiled
}

func joinErrors(first, second error) error {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	return manifest.Errors{first, second}
}

// Forget removes the template of a deleted set.
func (c *TemplateCache) Forget(key management.SetKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sets, key)
}

// ReadsCluster reports whether the desired state of set can depend on more of a Cluster than its labels.
func (c *TemplateCache) ReadsCluster(set addonsv1.Set) bool {
	compiled := c.getTemplate(set)
	// An older revision may read fields that the current content does not.
	return set.SetSpec().Rollout != nil || reappliesOnUpgrade(set.SetSpec()) ||
		(compiled.err == nil && (compiled.template.ReadsCluster() || compiled.template.NeedsVersion()))
}

func reappliesOnUpgrade(spec *addonsv1.ResourceSetSpec) bool {
	return len(spec.ReapplyOn) > 0 || slices.ContainsFunc(spec.Resources, func(source addonsv1.Source) bool { return len(source.ReapplyOn) > 0 })
}
