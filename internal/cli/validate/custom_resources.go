package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/capi-resourceset/resourceset/internal/manifest"
)

// bundledCRD is a CRD that is part of the bundle being validated.
type bundledCRD struct {
	object *manifest.Object
	// schemas returns the schemas by version. It decodes them on first use, because most CRDs have no custom resources
	// in the same bundle.
	schemas func() map[string]*structural.Structural
}

func indexCRDs(objects []*manifest.Object, encode encoder) map[schema.GroupKind]*bundledCRD {
	crds := map[schema.GroupKind]*bundledCRD{}
	for _, o := range objects {
		if o.CRD != nil && o.Version == apiextensionsv1.SchemeGroupVersion.Version {
			crds[schema.GroupKind{Group: o.CRD.Group, Kind: o.CRD.Kind}] = &bundledCRD{
				object: o, schemas: sync.OnceValue(func() map[string]*structural.Structural { return decodeSchemas(encode(o)) }),
			}
		}
	}
	return crds
}

// decodeSchemas returns the schemas of the CRD in body, by version. It omits an invalid schema, which the validation
// of the CRD itself reports.
func decodeSchemas(body []byte) map[string]*structural.Structural {
	var crd apiextensionsv1.CustomResourceDefinition
	if utiljson.Unmarshal(body, &crd) != nil {
		return nil
	}
	schemas := map[string]*structural.Structural{}
	for _, version := range crd.Spec.Versions {
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			continue
		}
		var props apiextensions.JSONSchemaProps
		if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil) == nil {
			schemas[version.Name], _ = structural.NewStructural(&props)
		}
	}
	return schemas
}

// validateResource prunes the custom resource o as the API server would, and reports each pruned field.
func (c *bundledCRD) validateResource(o *manifest.Object, body []byte) []Finding {
	if versions := c.object.CRD.Versions; !slices.Contains(versions, o.Version) {
		return []Finding{newFinding(NotServed, o, "", fmt.Sprintf("its CRD does not serve %s; it serves %s",
			o.Version, cmp.Or(strings.Join(versions, " and "), "no version")))}
	}
	findings := validateMetadata(o, body)
	if schema := c.schemas()[o.Version]; schema != nil {
		for _, path := range pruning.PruneWithOptions(o.Content(), schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
			findings = append(findings, newFinding(UnknownField, o, "."+path, unknownFieldMessage))
		}
	}
	return findings
}
