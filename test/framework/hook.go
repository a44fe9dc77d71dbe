package framework

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"
)

// Hook intercepts a request on a Link. It can call forward to send the request to the server. Hooks run concurrently.
type Hook func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// RespondWithError writes a metav1.Status with the HTTP code status and message, as the API server does.
func RespondWithError(w http.ResponseWriter, status int, message string) {
	errorStatus := apierrors.NewGenericServerResponse(status, "", schema.GroupResource{}, "", "", 0, false).Status()
	errorStatus.TypeMeta, errorStatus.Message = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, message
	_ = json.NewEncoder(writeJSONHeader(w, status)).Encode(errorStatus)
}

// RespondWithVersion writes a /version response that reports gitVersion, such as "v1.33.1".
func RespondWithVersion(w http.ResponseWriter, gitVersion string) {
	v := utilversion.MustParse(gitVersion)
	info := version.Info{GitVersion: gitVersion, Major: strconv.Itoa(int(v.Major())), Minor: strconv.Itoa(int(v.Minor()))}
	_ = json.NewEncoder(writeJSONHeader(w, http.StatusOK)).Encode(info)
}

func writeJSONHeader(w http.ResponseWriter, status int) http.ResponseWriter {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	return w
}

// DropResponse forwards r to the server, discards the response and resets the stream. It panics with
// http.ErrAbortHandler, so it does not return.
func DropResponse(r *http.Request, forward http.Handler) {
	forward.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}
