package apply

import (
	"context"
	"encoding/json"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

var (
	apiServiceResource = live.Resource{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService", Plural: "apiservices"}
	// resourceVersionPattern matches the rejection of createOnlyResourceVersion itself.
	resourceVersionPattern = regexp.MustCompile(`(?i)resourceVersion`)
)

// mayBeAggregated is false only if the Kubernetes API server itself is known to serve resource. Another server may
// reject or ignore createOnlyResourceVersion.
func (a *Applier) mayBeAggregated(ctx context.Context, resource live.Resource) bool {
	response, err := a.Conn.Do(ctx, remote.Request{Path: apiServiceResource.Path("", resource.Version+"."+resource.Group)})
	if err != nil {
		// The APIService of a CRD is registered shortly after the CRD is served.
		return !apierrors.IsNotFound(err)
	}
	var apiService struct {
		Spec struct {
			Service *struct{} `json:"service"`
		} `json:"spec"`
	}
	return json.Unmarshal(response.Body, &apiService) != nil || apiService.Spec.Service != nil
}
