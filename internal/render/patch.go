package render

import (
	"strings"

	"github.com/pkg/errors"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// patch is one document of an entry of spec.patches.
type patch struct {
	path   string
	target *patchTarget
	// transform may modify its argument. It returns nil to delete the object.
	transform func(manifest.Tree) (manifest.Tree, error)
	// secretExposureErr, if set, is the reason why the patch must not be applied to a Sensitive object.
	secretExposureErr error
}

func compilePatch(path string, spec addonsv1.Patch) ([]patch, error) {
	var target *patchTarget
	if spec.Target != nil {
		var err error
		if target, err = compileTarget(path+".target", *spec.Target); err != nil {
			return nil, err
		}
	}
	documents, err := manifest.ParseValues(spec.Patch)
	switch {
	case err != nil:
		return nil, errors.Wrapf(err, "%s.patch", path)
	case len(documents) == 0:
		return nil, errors.Errorf("%s.patch: the patch is empty", path)
	case len(documents) > 1 && target != nil:
		return nil, errors.Errorf("%s.patch: a patch with a target must be one document", path)
	}
	patches := make([]patch, len(documents))
	for i, document := range documents {
		patches[i] = patch{path: path, target: target}
		if err := patches[i].compileDocument(document); err != nil {
			return nil, errors.Wrapf(err, "%s.patch", path)
		}
	}
	return patches, nil
}

func (p *patch) compileDocument(document any) (err error) {
	switch document := document.(type) {
	case []any:
		if p.target == nil {
			return errors.New("a JSON 6902 patch needs a target")
		}
		p.transform, err = compileJSONPatch(document)
		p.secretExposureErr = checkSecretExposure(document)
		return err
	case manifest.Tree:
		p.transform = compileStrategicMerge(document)
		if p.target == nil {
			p.target, err = inferPatchTarget(document)
		}
		return err
	default:
		return errors.New("the patch must be a map, for a strategic merge, or a list of JSON 6902 operations")
	}
}

// inferPatchTarget returns the target of a strategic merge patch without a target field, from the identity in content.
func inferPatchTarget(content manifest.Tree) (*patchTarget, error) {
	object, err := manifest.NewObject(extractIdentity(content), manifest.Origin{}, false)
	if err != nil {
		return nil, errors.Wrap(err, "a patch without a target must name its object")
	}
	return newExactTarget(object), nil
}

// applyToObject returns the patched object, or nil and no error if the patch deletes object.
func (p *patch) applyToObject(object *manifest.Object) (*manifest.Object, error) {
	if object.Sensitive && p.secretExposureErr != nil {
		return nil, errors.Wrapf(p.secretExposureErr, "%s cannot be applied to %s", p.path, object.Key)
	}
	content, err := p.transformWithRecover(object.Content())
	if err != nil {
		return nil, errors.Errorf("%s cannot be applied to %s: %.300s", p.path, object.Key, object.Redact(getFirstLine(err.Error())))
	}
	if content == nil {
		return nil, nil // The patch deleted the object.
	}
	patched, err := manifest.NewObject(content, object.Origin, object.Sensitive)
	return patched, errors.Wrapf(err, "the object is not valid after %s", p.path)
}

// transformWithRecover calls p.transform, and converts a panic in a patch library to an error.
func (p *patch) transformWithRecover(content manifest.Tree) (patched manifest.Tree, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the patch does not match the object's structure")
		}
	}()
	return p.transform(content)
}

// getFirstLine returns the first line of message, to omit the node dump that follows some kyaml errors.
func getFirstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

func (p *patch) newUnmatchedError() error {
	return errors.Errorf("%s matches no object: its target is %.300s", p.path, p.target.description)
}
