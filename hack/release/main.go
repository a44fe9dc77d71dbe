// Command release writes a clusterctl repository, a manifest for kubectl apply, and static binaries with checksums.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/hack/tools"
)

type release struct {
	version, image, outputDirectory string
	platforms                       []string
	trimPath                        bool
	// checksums maps the path of each written file, relative to outputDirectory, to its checksum.
	checksums map[string][sha256.Size]byte
}

func main() {
	r := release{checksums: map[string][sha256.Size]byte{}}
	flag.StringVar(&r.version, "version", "", "The release has this version, such as v0.1.0")
	flag.StringVar(&r.image, "image", "", "The manifests use this manager image, which must have no tag")
	flag.StringVar(&r.outputDirectory, "out", "out", "The release is written to this directory")
	flag.BoolVar(&r.trimPath, "trimpath", true, "Local file system paths are removed from the binaries")
	platforms := flag.String("platforms", "", "Binaries are built for these space-separated OS/ARCH pairs")
	flag.Parse()
	r.platforms = strings.Fields(*platforms)
	if err := r.writeArtifacts(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (r release) writeArtifacts(ctx context.Context) error {
	if err := r.writeManifests(ctx); err != nil {
		return err
	}
	for _, platform := range r.platforms {
		for name, pkg := range map[string]string{"manager": ".", "kubectl-resourceset": "./cmd/kubectl-resourceset"} {
			if err := r.buildBinary(ctx, name, pkg, platform); err != nil {
				return err
			}
		}
	}
	var checksumLines []byte
	for _, path := range slices.Sorted(maps.Keys(r.checksums)) {
		checksumLines = fmt.Appendf(checksumLines, "%x  %s\n", r.checksums[path], path)
	}
	return r.writeFile("checksums.txt", checksumLines)
}

func (r release) buildBinary(ctx context.Context, name, pkg, platform string) error {
	goos, goarch, ok := strings.Cut(platform, "/")
	if !ok {
		return errors.Errorf("platform %q does not have the form OS/ARCH", platform)
	}
	path := name + "-" + goos + "-" + goarch
	binary := filepath.Join(r.outputDirectory, path)
	fmt.Println(binary)
	cmd := exec.CommandContext(ctx, "go", "build", tools.BuildTags, fmt.Sprint("-trimpath=", r.trimPath), "-ldflags=-s -w -X main.version="+r.version, "-o", binary, pkg)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := cmd.Run(); err != nil {
		return errors.Wrapf(err, "failed to build %s", path)
	}
	data, err := os.ReadFile(binary)
	r.checksums[path] = sha256.Sum256(data)
	return errors.WithStack(err)
}

// writeFile writes data to path, which is relative to outputDirectory, and records its checksum.
func (r release) writeFile(path string, data []byte) error {
	r.checksums[path] = sha256.Sum256(data)
	path = filepath.Join(r.outputDirectory, path)
	fmt.Println(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(os.WriteFile(path, data, 0o644))
}
