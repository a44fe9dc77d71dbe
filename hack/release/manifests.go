package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drone/envsubst/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

// developmentImage is the image in config/manager.
const developmentImage = "localhost/capi-resourceset/manager:dev"

func (r release) writeManifests(ctx context.Context) error {
	metadata, err := r.readMetadata()
	if err != nil {
		return err
	}
	components, err := r.buildComponents(ctx)
	if err != nil {
		return err
	}
	// clusterctl uses the same library. No variable is set, so each is replaced with its default value.
	installManifest, err := envsubst.Eval(components, func(string) string { return "" })
	if err != nil {
		return errors.WithStack(err)
	}
	repositoryDir := filepath.Join("addon-resourceset", r.version)
	if err := r.writeFile(filepath.Join(repositoryDir, "metadata.yaml"), metadata); err != nil {
		return err
	}
	if err := r.writeFile(filepath.Join(repositoryDir, "addon-components.yaml"), []byte(components)); err != nil {
		return err
	}
	return r.writeFile("install.yaml", []byte(installManifest))
}

// buildComponents returns the kustomize output of config/default, with the release's image.
func (r release) buildComponents(ctx context.Context) (string, error) {
	components, err := tools.Kubectl.Run(ctx, nil, "kustomize", filepath.Join("config", "default"))
	if err != nil {
		return "", err
	}
	if !strings.Contains(components, developmentImage) {
		return "", errors.Errorf("config/default does not reference the image %s", developmentImage)
	}
	return addMemoryLimitVariable(strings.ReplaceAll(components, developmentImage, r.image+":"+r.version))
}

var memoryLimitPattern = regexp.MustCompile(`(?m)^( +limits)(:\n +memory: )(\w+)$`)

// addMemoryLimitVariable makes the manager's memory limit the default of a variable. Some clusterctl commands decode
// the Deployment without substituting variables, and would reject the quantity. The key therefore has a suffix that
// expands to nothing, which makes it an unknown field for those commands.
func addMemoryLimitVariable(components string) (string, error) {
	if matchCount := len(memoryLimitPattern.FindAllString(components, -1)); matchCount != 1 {
		return "", errors.Errorf("config/default must have one memory limit, but has %d", matchCount)
	}
	return memoryLimitPattern.ReplaceAllString(components, "${1}$${RESOURCESET_MEMORY_LIMIT:0:0}${2}$${RESOURCESET_MEMORY_LIMIT:=${3}}"), nil
}

// readMetadata returns the content of metadata.yaml. It returns an error if the file has no release series for
// r.version, because clusterctl would reject the release.
func (r release) readMetadata() ([]byte, error) {
	parsedVersion, err := version.ParseSemantic(r.version)
	if err != nil || !strings.HasPrefix(r.version, "v") {
		return nil, errors.Errorf("version %q does not have the form v1.2.3", r.version)
	}
	data, err := os.ReadFile("metadata.yaml")
	if err != nil {
		return nil, errors.WithStack(err)
	}
	type series struct{ Major, Minor uint }
	var metadata struct{ ReleaseSeries []series }
	if err := yaml.Unmarshal(data, &metadata); err != nil {
		return nil, errors.Wrap(err, "failed to parse metadata.yaml")
	}
	if !slices.Contains(metadata.ReleaseSeries, series{parsedVersion.Major(), parsedVersion.Minor()}) {
		return nil, errors.Errorf("metadata.yaml lists no release series for %s", r.version)
	}
	return data, nil
}
