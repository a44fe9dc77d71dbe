package cli_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/capi-resourceset/resourceset/test/framework"
)

// newManagementProxy returns a link to the management cluster that calls hook, and the path of a kubeconfig for it.
func newManagementProxy(hook framework.Hook) (*framework.Link, string) {
	GinkgoHelper()
	link := must(management.NewLink(0))
	link.SetHook(hook)
	return link, must(testEnv.WriteKubeconfig(link.Config()))
}

// rejectRequests returns a hook that responds with status to each request for which matches returns true.
func rejectRequests(status int, matches func(framework.Request) bool) framework.Hook {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if matches(framework.NewRequest(r)) {
			framework.RespondWithError(w, status, "injected error")
			return
		}
		forward.ServeHTTP(w, r)
	}
}

func matchWritesTo(pathSubstring string) func(framework.Request) bool {
	return func(r framework.Request) bool { return r.IsWrite() && strings.Contains(r.Path, pathSubstring) }
}

// isMutatingRequest reports whether r is a write that is not a dry run. A delete request has its dryRun option in the body.
func isMutatingRequest(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body) // A truncated request fails when it is forwarded.
	r.Body = io.NopCloser(bytes.NewReader(body))
	return framework.NewRequest(r).IsWrite() && !bytes.Contains(body, []byte(`"dryRun":["All"]`))
}

// listObjectWrites returns the write requests on link, except those for the set's inventory in kube-system.
func listObjectWrites(link *framework.Link) framework.Requests {
	return link.Writes().WithoutPath("/kube-system/")
}
