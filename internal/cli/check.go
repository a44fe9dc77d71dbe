package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/version"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/cli/validate"
	"github.com/capi-resourceset/resourceset/internal/management"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/render"
)

type checkCommand struct {
	app         *app
	files       *fileFlags
	versionFlag string
	output      outputFormat

	kubernetesVersion *version.Version
	checkedKeys       map[manifest.Key]bool
	findings          []finding
}

// finding is an item in the output of check.
type finding struct {
	Rule      validate.Rule `json:"rule"`
	Source    string        `json:"source,omitempty"`
	File      string        `json:"file,omitempty"`
	Line      int           `json:"line,omitempty"`
	Message   string        `json:"message"`
	Clusters  []string      `json:"clusters,omitempty"`
	IsWarning bool          `json:"warning,omitempty"`
	location  string
}

func (a *app) newCheckCommand() *cobra.Command {
	c := &checkCommand{app: a, checkedKeys: map[manifest.Key]bool{}}
	cmd := &cobra.Command{
		Use:   "check (-f PATH | SET)",
		Short: "Validate manifests against a Kubernetes version",
		Long: "List parse errors, duplicate objects, API versions that are not served, and unknown fields in built-in kinds\n" +
			"and in the bundle's own CRDs. With -f, the command does not connect to a cluster.\n" +
			"Repeated list keys and Helm hooks that are not applied are warnings, which do not change the exit code.",
		Example: a.formatExamples(
			"# Validate the manifests in a directory",
			"$ check -f addons/",
			"# Validate a set before you upgrade its clusters to Kubernetes 1.36",
			"$ check calico --kubernetes-version 1.36"),
		Args: allowOneArg,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.files, c.output = addFileFlags(cmd), addOutputFlag(cmd)
	cmd.Flags().StringVar(&c.versionFlag, "kubernetes-version", validate.KnownRelease, "Validate against this Kubernetes version")
	return cmd
}

func (c *checkCommand) run(ctx context.Context, args []string) error {
	parsed, err := version.ParseGeneric(c.versionFlag)
	if err != nil || parsed.Major() != 1 {
		return errors.Errorf("--kubernetes-version: %q is not a version such as %s", c.versionFlag, validate.KnownRelease)
	}
	c.kubernetesVersion = parsed
	switch {
	case c.files.hasPaths() == (len(args) > 0):
		err = errors.New("specify either -f PATH or the name of a set")
	case c.files.hasPaths():
		err = c.checkFiles()
	default:
		err = c.checkSet(ctx, args[0])
	}
	if err != nil {
		return err
	}
	return c.printFindings()
}

func (c *checkCommand) checkFiles() error {
	files, err := c.files.readFiles(c.app.streams.In)
	if err != nil {
		return err
	}
	objects, findings := validate.CheckFiles(files, c.kubernetesVersion)
	if len(objects)+len(findings) == 0 {
		return errNoObjects
	}
	c.recordFindings(objects, findings, nil)
	return nil
}

// checkSet renders the named set for each selected cluster as if the cluster ran kubernetesVersion, and validates the results.
func (c *checkCommand) checkSet(ctx context.Context, name string) error {
	m, set, err := c.app.connectAndGetSet(ctx, name)
	if err != nil {
		return err
	}
	snapshot, members, err := loadMembers(ctx, m, set, "")
	if err != nil {
		return err
	}
	current, err := snapshot.resolver.GetCurrentSnapshot(set)
	if err != nil {
		c.recordFindings(nil, validate.FindingsFromErrors(err), nil)
		return nil
	}
	members = slices.DeleteFunc(members, func(member management.Member) bool {
		return member.Target.Selection != management.Selected
	})
	if len(members) == 0 {
		if current.Template.ReadsCluster() {
			return errors.Errorf("%s selects no Cluster, and cannot be rendered without one", set.Reference())
		}
		members = []management.Member{{}}
	}
	results, clusters := map[string]render.Result{}, map[string][]string{}
	var order []string
	targetVersion := fmt.Sprintf("v1.%d.%d", c.kubernetesVersion.Minor(), c.kubernetesVersion.Patch())
	for _, member := range members {
		target := render.Target{Cluster: member.Target.Cluster, KubernetesVersion: targetVersion}
		result := current.Template.Render(target, snapshot.resolver.Sources.NewReader(set.SourceNamespace()))
		fingerprint := computeFingerprint(result)
		if _, seen := results[fingerprint]; !seen {
			results[fingerprint], order = result, append(order, fingerprint)
		}
		if member.Target.Cluster != nil {
			clusters[fingerprint] = append(clusters[fingerprint], member.DisplayName())
		}
	}
	for _, fingerprint := range order {
		c.checkRenderResult(set.SetSpec(), results[fingerprint], clusters[fingerprint])
	}
	return snapshot.resolver.Sources.Err()
}

// computeFingerprint returns the same value for equal render results, so that each is validated once.
func computeFingerprint(result render.Result) string {
	var fingerprint strings.Builder
	for _, source := range result.Sources {
		fmt.Fprintln(&fingerprint, source.Hash, source.Err)
	}
	return fingerprint.String()
}

func (c *checkCommand) checkRenderResult(spec *addonsv1.ResourceSetSpec, result render.Result, clusters []string) {
	var objects []*manifest.Object
	var findings []validate.Finding
	for _, source := range result.Sources {
		objects, findings = append(objects, source.Objects...), append(findings, validate.FindingsFromErrors(source.Err)...)
	}
	findings = append(findings, validate.CheckObjects(objects, c.kubernetesVersion, spec.DefaultNamespace)...)
	findings = slices.DeleteFunc(findings, func(f validate.Finding) bool {
		return f.Rule == validate.UnknownField && spec.UnknownFields == addonsv1.UnknownFieldsDrop
	})
	c.recordFindings(objects, findings, clusters)
}

// recordFindings adds objects to checkedKeys and merges findings into c.findings.
// Each finding is listed once, with all the clusters that it applies to.
func (c *checkCommand) recordFindings(objects []*manifest.Object, findings []validate.Finding, clusters []string) {
	for _, object := range objects {
		c.checkedKeys[object.Key] = true
	}
	for _, f := range findings {
		next := finding{
			Rule: f.Rule, Source: f.Origin.Source, File: f.Origin.File, Line: f.Origin.Line, Message: f.FormatMessage(),
			IsWarning: f.IsWarning, location: f.Origin.String(),
		}
		i := slices.IndexFunc(c.findings, func(old finding) bool { return old.location == next.location && old.Message == next.Message })
		if i < 0 {
			i, c.findings = len(c.findings), append(c.findings, next)
		}
		c.findings[i].Clusters = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.findings[i].Clusters, clusters))))
	}
}

func (c *checkCommand) printFindings() error {
	if c.kubernetesVersion.Minor() > version.MustParse(validate.KnownRelease).Minor() {
		c.app.log.printf(yellow, "This build has the schemas of Kubernetes %s. It does not recognize fields that were added, "+
			"or API removals that were announced, in a later version.", validate.KnownRelease)
	}
	problemCount := len(slices.DeleteFunc(slices.Clone(c.findings), func(f finding) bool { return f.IsWarning }))
	counts := formatCount(problemCount, "problem")
	if warningCount := len(c.findings) - problemCount; warningCount > 0 {
		counts += " and " + formatCount(warningCount, "warning")
	}
	summary := fmt.Sprintf("%s in %s, for Kubernetes 1.%d", counts, formatCount(len(c.checkedKeys), "object"), c.kubernetesVersion.Minor())
	if c.output.isStructured() {
		if err := writeItems(c.app.streams.Out, c.output, c.findings); err != nil {
			return err
		}
	} else {
		for _, f := range c.findings {
			c.app.out.printf(plain, "%s", f)
		}
	}
	if problemCount > 0 {
		return failureError(summary)
	}
	c.app.log.printf(green, "%s", summary)
	return nil
}

func (f finding) String() string {
	message := f.Message
	if f.IsWarning {
		message = "warning: " + message
	}
	line := strings.TrimPrefix(f.location+": "+message, ": ")
	if len(f.Clusters) > 0 {
		line += " (on " + summarizeNames(f.Clusters) + ")"
	}
	return line
}
