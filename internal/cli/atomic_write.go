package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// overwriteFiles writes all new content to temporary files before it renames any of them,
// so that a full disk or a crash does not truncate a file.
func overwriteFiles(files []manifest.File) error {
	targets, temporaryPaths := make([]string, len(files)), make([]string, len(files))
	for i, file := range files {
		var err error
		// Replace the target of a symbolic link, not the link itself.
		if targets[i], err = filepath.EvalSymlinks(file.Name); err == nil {
			temporaryPaths[i], err = writeTemporaryFile(targets[i], file.Data)
		}
		if temporaryPaths[i] != "" {
			defer os.Remove(temporaryPaths[i])
		}
		if err != nil {
			return errors.Wrapf(err, "no file was changed: failed to write %s", file.Name)
		}
	}
	for i, file := range files {
		if err := os.Rename(temporaryPaths[i], targets[i]); err != nil {
			return errors.Wrapf(err, "failed to replace %s", file.Name)
		}
	}
	return nil
}

// writeTemporaryFile writes data to a new file with the same directory and mode as path.
// It returns the name of that file if it was created, even with an error.
func writeTemporaryFile(path string, data []byte) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", errors.WithStack(err)
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("the path is not a regular file")
	}
	temporaryFile, err := os.CreateTemp(filepath.Dir(path), ".resourceset-*.tmp")
	if err != nil {
		return "", errors.WithStack(err)
	}
	_, err = temporaryFile.Write(data)
	return temporaryFile.Name(), errors.WithStack(cmp.Or(err, temporaryFile.Chmod(info.Mode()), temporaryFile.Sync(), temporaryFile.Close()))
}
