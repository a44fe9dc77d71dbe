package cli

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

const (
	standardInput = "-"
	// standardInputName is the file name of standard input in messages, and its key in a source.
	standardInputName = "stdin"
)

// fileFlags are -f and -R.
type fileFlags struct {
	paths     []string
	recursive bool
}

func addFileFlags(cmd *cobra.Command) *fileFlags {
	f := &fileFlags{}
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "Read manifests from this file or directory, or from standard input if it is -. You can repeat the flag")
	cmd.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "Read the directories given with -f recursively")
	return f
}

func (f *fileFlags) hasPaths() bool { return len(f.paths) > 0 }

func (f *fileFlags) readFiles(stdin io.Reader) ([]manifest.File, error) {
	paths, err := f.listPaths()
	if err != nil {
		return nil, err
	}
	files, remaining := make([]manifest.File, len(paths)), manifest.MaxBytes
	for i, path := range paths {
		if files[i], err = readFile(path, stdin, remaining+1); err != nil {
			return nil, err
		}
		remaining -= len(files[i].Data)
		if remaining < 0 {
			return nil, errors.Errorf("%s: the input is larger than %d MiB", files[i].Name, manifest.MaxBytes>>20)
		}
	}
	return files, nil
}

func (f *fileFlags) listPaths() ([]string, error) {
	if !f.hasPaths() {
		return nil, errors.New("specify the manifests with -f PATH, or -f - for standard input")
	}
	var all []string
	for _, path := range f.paths {
		paths, err := f.expandPath(path)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(all, path) })...)
	}
	return all, nil
}

func (f *fileFlags) expandPath(path string) ([]string, error) {
	if path == standardInput {
		return []string{path}, nil
	}
	if strings.Contains(path, "://") {
		return nil, errors.Errorf("%s: -f does not accept a URL: download the file and pipe it to -f -", path)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, errors.WithStack(err)
	}
	var paths []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (!f.recursive || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !entry.IsDir() && isManifestFile(name):
			paths = append(paths, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = errors.New("the directory has no .yaml, .yml or .json files; use -R to read its subdirectories")
	}
	return paths, errors.Wrap(err, path)
}

func isManifestFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(strings.TrimSuffix(name, manifest.GzipSuffix)))
}

func readFile(path string, stdin io.Reader, limit int) (manifest.File, error) {
	name, reader := standardInputName, stdin
	if path != standardInput {
		file, err := os.Open(path)
		if err != nil {
			return manifest.File{}, errors.WithStack(err)
		}
		defer file.Close()
		name, reader = path, file
	}
	data, err := io.ReadAll(io.LimitReader(reader, int64(limit)))
	return manifest.File{Name: name, Data: data}, errors.Wrap(err, name)
}

// bundle is a list of valid manifest files and their objects.
type bundle struct {
	files   []manifest.File
	objects []*manifest.Object
}

var errNoObjects = errors.New("the input contains no objects")

// loadBundle reads and parses the files in flags, and prints every parse error.
// Empty input is an error too, because it is what a failed helm template writes to a pipe.
func (a *app) loadBundle(flags *fileFlags) (bundle, error) {
	files, err := flags.readFiles(a.streams.In)
	if err != nil {
		return bundle{}, err
	}
	objects, err := manifest.Load(manifest.Source{Files: files})
	var loadErrs manifest.Errors
	switch {
	case errors.As(err, &loadErrs):
		for _, loadErr := range loadErrs {
			a.log.printf(plain, "%s", loadErr)
		}
		return bundle{}, errors.Errorf("the input has %s, so nothing was changed", formatCount(len(loadErrs), "error"))
	case err != nil:
		return bundle{}, err
	case len(objects) == 0:
		return bundle{}, errNoObjects
	}
	return bundle{files, objects}, nil
}
