package pack

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// documentGroup holds unmodified YAML documents of one file, and the data key under which they are stored.
type documentGroup struct {
	key       string
	documents []document
}

type document struct {
	origin manifest.Origin
	data   []byte
}

func (g documentGroup) joinDocuments() []byte {
	parts := make([][]byte, len(g.documents))
	for i, d := range g.documents {
		parts[i] = d.data
	}
	return bytes.Join(parts, []byte("---\n"))
}

// partitionBySensitivity splits each file into the documents that contain no Secret and those that do. It drops
// documents that contain no object.
func partitionBySensitivity(files []manifest.File) (plainGroups, secretGroups []documentGroup, err error) {
	// Unlike Load, LoadPartial returns duplicate objects. The document of a duplicate Secret is sensitive too.
	objects, errs := manifest.LoadPartial(manifest.Source{Files: files})
	if len(errs) > 0 {
		return nil, nil, errs
	}
	sensitive := map[manifest.Origin]bool{}
	for _, o := range objects {
		origin := manifest.Origin{File: o.Origin.File, Document: o.Origin.Document}
		sensitive[origin] = sensitive[origin] || o.Sensitive
	}
	for i, key := range generateKeys(files) {
		data, err := files[i].DecodeText()
		if err != nil {
			return nil, nil, errors.Wrap(err, files[i].Name)
		}
		groups := map[bool]*documentGroup{false: {key: key}, true: {key: key}}
		origin := manifest.Origin{File: files[i].Name}
		for line, content := range manifest.SplitDocuments(data) {
			origin.Document++
			if isSecret, hasObjects := sensitive[origin]; hasObjects {
				groups[isSecret].documents = append(groups[isSecret].documents, document{manifest.Origin{File: origin.File, Line: line}, content})
			}
		}
		plainGroups, secretGroups = append(plainGroups, *groups[false]), append(secretGroups, *groups[true])
	}
	isEmpty := func(group documentGroup) bool { return len(group.documents) == 0 }
	return slices.DeleteFunc(plainGroups, isEmpty), slices.DeleteFunc(secretGroups, isEmpty), nil
}

var invalidKeyCharacters = regexp.MustCompile(`[^-._a-zA-Z0-9]+|^\.+`)

// generateKeys returns a unique data key for each file. It uses only the base name, so that the sources do not depend
// on the directory of the files.
func generateKeys(files []manifest.File) []string {
	const maxKeyLength = 200
	names, used := make([]string, len(files)), map[string]bool{}
	for i, file := range files {
		base := invalidKeyCharacters.ReplaceAllString(filepath.Base(file.Name), "_")
		base = base[max(len(base)-maxKeyLength, 0):]
		for strings.HasSuffix(base, manifest.GzipSuffix) {
			base = strings.TrimSuffix(base, manifest.GzipSuffix)
		}
		for names[i] = base; used[names[i]]; {
			base = fmt.Sprintf("%d-%s", i+1, base)
			names[i] = base
		}
		used[names[i]] = true
	}
	return names
}
