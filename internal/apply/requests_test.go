package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// These tests check which requests are sent and logged for fixed responses. The behavior of a real API server is
// tested in test/e2e.

// stubResponse is a fixed response. The zero value closes the connection without a response.
type stubResponse struct {
	code int
	body string
}

const managedMetadata = `"uid":"1","managedFields":[{"manager":"` + setManager + `","fieldsV1":{"f:data":{}}}]`

var (
	objectResponse    = stubResponse{http.StatusOK, `{"metadata":{` + managedMetadata + `},"data":{"password":"hunter2"}}`}
	protectedResponse = stubResponse{http.StatusOK, `{"metadata":{` + managedMetadata + `,"annotations":{"` + addonsv1.PruneAnnotation + `":"false"}}}`}
	createdResponse   = stubResponse{http.StatusCreated, objectResponse.body}
	deletedResponse   = stubResponse{http.StatusOK, `{"kind":"Status"}`}
	notFoundResponse  = stubResponse{http.StatusNotFound, ""}
	deniedResponse    = stubResponse{http.StatusForbidden, `{"kind":"Status","message":"hunter2 is in use"}`}
	existsResponse    = stubResponse{http.StatusConflict, `{"kind":"Status","reason":"AlreadyExists"}`}
)

// fixture is an Applier whose server returns a fixed sequence of responses.
type fixture struct {
	ctx             context.Context
	applier         *Applier
	closeConnection context.CancelCauseFunc

	mu           sync.Mutex
	responses    []stubResponse
	methods      []string
	deleteBodies []string
	logLines     []string
}

func newFixture(t *testing.T, responses ...stubResponse) *fixture {
	f := &fixture{responses: responses}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	connCtx, cancel := context.WithCancelCause(t.Context())
	f.closeConnection = cancel
	conn, err := remote.Connect(connCtx, &rest.Config{Host: server.URL})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	f.applier = &Applier{Conn: conn, FieldManager: setManager}
	f.ctx = logr.NewContext(t.Context(), funcr.New(func(_, line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.logLines = append(f.logLines, line)
	}, funcr.Options{Verbosity: 10}))
	return f
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if slices.Contains([]string{"/readyz", "/version", "/api", "/apis", "/api/v1/namespaces/kube-system"}, r.URL.Path) {
		_, _ = io.WriteString(w, `{"kind":"APIGroupDiscoveryList"}`)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.methods = append(f.methods, r.Method)
	if r.Method == http.MethodDelete {
		body, _ := io.ReadAll(r.Body)
		f.deleteBodies = append(f.deleteBodies, string(body))
	}
	if len(f.responses) == 0 || f.responses[0] == (stubResponse{}) {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(f.responses[0].code)
	_, _ = io.WriteString(w, f.responses[0].body)
	f.responses = f.responses[1:]
}

func (f *fixture) listMethods() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.methods, " ")
}

func (f *fixture) listDeleteBodies() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.deleteBodies)
}

func (f *fixture) pruneConfigMap() changeset.Result {
	removal := changeset.Removal{Target: newTarget(configMapKey), UID: "1", Created: true, Delete: true}
	return f.applier.RemoveObjects(f.ctx, []changeset.Removal{removal}, nil)[0]
}

func newTarget(key manifest.Key) changeset.Target {
	return changeset.Target{Key: key, Resource: live.Resource{Group: key.Group, Version: "v1", Kind: key.Kind, Plural: "objects"}}
}

func formatDeleteLog(level int, message, object string, reason deleteReason) string {
	return fmt.Sprintf(`"level"=%d "msg"=%q "object"=%q "uid"="1" "reason"=%q`, level, message, object, reason)
}

func formatWriteLog(message, object string, action changeset.Action) string {
	return fmt.Sprintf(`"level"=2 "msg"=%q "object"=%q "action"=%q`, message, object, action)
}

type stubGuard struct{ writeErr, deleteErr error }

func (g stubGuard) CheckWrite(context.Context) error  { return g.writeErr }
func (g stubGuard) CheckDelete(context.Context) error { return g.deleteErr }

func TestPruneRequestsAndLog(t *testing.T) {
	const object = "ConfigMap/ns/a"
	type responses = []stubResponse
	deletedLog := []string{formatDeleteLog(0, "Deleted object", object, "Prune")}
	terminatingResponse := stubResponse{http.StatusOK, `{"metadata":{` + managedMetadata + `,"deletionTimestamp":"2026-01-01T00:00:00Z"}}`}
	for _, tc := range []struct {
		name            string
		guard           Guard
		responses       responses
		expectedMethods string
		// expectedAction is empty for an error.
		expectedAction changeset.Action
		expectedLog    []string
	}{
		{"accepted", stubGuard{}, responses{objectResponse, deletedResponse}, "GET DELETE", changeset.Deleted, deletedLog},
		{"response has the deleted object", nil, responses{objectResponse, objectResponse, notFoundResponse}, "GET DELETE GET", changeset.Deleted, deletedLog},
		{"terminating afterwards", nil, responses{objectResponse, terminatingResponse, terminatingResponse}, "GET DELETE GET", "", deletedLog},
		{"already terminating", nil, responses{terminatingResponse}, "GET", "", nil},
		{"already deleted", nil, responses{notFoundResponse}, "GET", changeset.Deleted, nil},
		{"deleted concurrently", nil, responses{objectResponse, notFoundResponse}, "GET DELETE", changeset.Deleted, nil},
		{"rejected by CheckDelete", stubGuard{deleteErr: io.EOF}, responses{objectResponse}, "GET", "", nil},
		{"rejected by CheckWrite", stubGuard{writeErr: io.EOF}, responses{objectResponse}, "GET", "", nil},
		{"response lost", nil, responses{objectResponse, {}}, "GET DELETE", "",
			[]string{formatDeleteLog(0, "Delete request got no response, the object may have been deleted", object, "Prune")}},
		{"released", nil, responses{protectedResponse, objectResponse}, "GET PATCH", changeset.Released,
			[]string{formatWriteLog("Released object", object, changeset.Released)}},
		{"release rejected", nil, responses{protectedResponse, deniedResponse}, "GET PATCH", "", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, f := NewWithT(t), newFixture(t, tc.responses...)
			f.applier.Guard = tc.guard
			g.Expect(f.pruneConfigMap().Action).To(Equal(tc.expectedAction))
			g.Expect(f.listMethods()).To(Equal(tc.expectedMethods))
			g.Expect(f.logLines).To(Equal(tc.expectedLog))
		})
	}
}

func TestRepeatedDeleteRejectionIsLoggedOnceAtLevel0(t *testing.T) {
	f := newFixture(t, objectResponse, deniedResponse, objectResponse, deniedResponse, objectResponse, stubResponse{http.StatusGatewayTimeout, ""})
	for range 3 {
		// Each sync has a new Applier.
		f.applier = &Applier{Conn: f.applier.Conn, FieldManager: setManager}
		f.pruneConfigMap()
	}
	NewWithT(t).Expect(f.logLines).To(HaveExactElements(
		formatDeleteLog(0, "Failed to delete object", "ConfigMap/ns/a", "Prune")+` "statusCode"=403`,
		formatDeleteLog(2, "Failed to delete object", "ConfigMap/ns/a", "Prune")+` "statusCode"=403`,
		formatDeleteLog(0, "Failed to delete object", "ConfigMap/ns/a", "Prune")+` "statusCode"=504`,
	))
}

func TestDeleteLogIgnoresTheStatusThatClosedTheConnection(t *testing.T) {
	f := newFixture(t)
	f.closeConnection(newStatusError(http.StatusNotFound, "kube-system was not found"))
	f.applier.logDelete(f.ctx, newTarget(configMapKey), "1", reasonPrune, f.applier.Conn.Err())
	NewWithT(t).Expect(f.logLines).To(HaveExactElements(ContainSubstring("may have been deleted")))
}

func TestDryRunIsInTheDeleteBodyAndIsNotLogged(t *testing.T) {
	g, f := NewWithT(t), newFixture(t, objectResponse, deletedResponse, createdResponse)
	f.applier.DryRun = true
	g.Expect(f.pruneConfigMap().Action).To(Equal(changeset.Deleted))
	g.Expect(f.applier.ApplyObjects(f.ctx, []changeset.Write{newWrite(t, configMapKey)})[0].Action).To(Equal(changeset.Created))
	g.Expect(f.listDeleteBodies()).To(HaveExactElements(MatchJSON(`{"preconditions":{"uid":"1"},"propagationPolicy":"Background","dryRun":["All"]}`)))
	g.Expect(f.logLines).To(BeEmpty())
}

func TestRootOwnerAndInventoryRequestsAndLog(t *testing.T) {
	g, f := NewWithT(t), newFixture(t, createdResponse, objectResponse, deletedResponse, objectResponse, objectResponse, deletedResponse)
	g.Expect(f.applier.EnsureRootOwner(f.ctx)).To(BeEquivalentTo("1"))
	g.Expect(f.applier.DeleteRootOwner(f.ctx)).To(Succeed())
	g.Expect(f.applier.ApplyUntracked(f.ctx, newTarget(configMapKey), []byte("{}"))).To(Succeed())
	g.Expect(f.applier.DeleteUntracked(f.ctx, newTarget(configMapKey))).To(Succeed())
	g.Expect(f.listDeleteBodies()).To(HaveExactElements(
		MatchJSON(`{"preconditions":{"uid":"1"},"propagationPolicy":"Orphan"}`),
		MatchJSON(`{"preconditions":{"uid":"1"},"propagationPolicy":"Background"}`),
	))
	g.Expect(f.logLines).To(HaveExactElements(
		formatWriteLog("Applied object metadata", "ClusterRole/"+setManager, changeset.Created),
		formatDeleteLog(0, "Deleted object", "ClusterRole/"+setManager, "RootOwner"),
		formatWriteLog("Applied object", "ConfigMap/ns/a", changeset.Configured),
		formatDeleteLog(0, "Deleted object", "ConfigMap/ns/a", "Inventory"),
	))
}

func TestRecreateDeletesOnlyIfEveryGuardAllowsIt(t *testing.T) {
	status := newInvalidError(field.Invalid(field.NewPath("data"), "hunter2", "field is immutable")).ErrStatus
	status.TypeMeta = metav1.TypeMeta{Kind: "Status"}
	body, err := json.Marshal(status)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	immutableResponse := stubResponse{http.StatusUnprocessableEntity, string(body)}
	type responses = []stubResponse
	deletedLog := formatDeleteLog(0, "Deleted object", "ConfigMap/ns/a", "Recreate")
	for _, tc := range []struct {
		name      string
		configure func(*Applier, *changeset.Write)
		// responses follow the rejection of the first apply.
		responses       responses
		expectedMethods string
		expectedLog     []string
	}{
		{"allowed", nil, responses{objectResponse, existsResponse, deletedResponse, notFoundResponse, createdResponse}, "PATCH GET POST DELETE GET PATCH",
			[]string{deletedLog, formatWriteLog("Applied object", "ConfigMap/ns/a", changeset.Recreated)}},
		{"at most once", nil, responses{objectResponse, existsResponse, deletedResponse, objectResponse, immutableResponse, objectResponse}, "PATCH GET POST DELETE GET PATCH GET",
			[]string{deletedLog}},
		{"Recreate is off", func(a *Applier, _ *changeset.Write) { a.Recreate = false }, responses{objectResponse}, "PATCH GET", nil},
		{"stateful kind", func(_ *Applier, w *changeset.Write) { w.Key.Kind = "PersistentVolumeClaim" }, responses{objectResponse}, "PATCH GET", nil},
		{"not created by the set", func(_ *Applier, w *changeset.Write) { w.Created = false }, responses{objectResponse}, "PATCH GET", nil},
		{"desired object is protected", func(_ *Applier, w *changeset.Write) { w.PruneProtected = true }, responses{objectResponse}, "PATCH GET", nil},
		{"live object is protected", nil, responses{protectedResponse}, "PATCH GET", nil},
		{"new object is rejected", nil, responses{objectResponse, deniedResponse}, "PATCH GET POST", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, f, write := NewWithT(t), newFixture(t, append(responses{immutableResponse}, tc.responses...)...), newWrite(t, configMapKey)
			f.applier.Recreate, write.UID, write.Created = true, "1", true
			if tc.configure != nil {
				tc.configure(f.applier, &write)
			}
			f.applier.ApplyObjects(f.ctx, []changeset.Write{write})
			g.Expect(f.listMethods()).To(Equal(tc.expectedMethods))
			g.Expect(f.logLines).To(Equal(tc.expectedLog))
		})
	}
}

func TestRemovalReportsDeleteAfterConflictingRelease(t *testing.T) {
	conflictResponse := stubResponse{http.StatusConflict, `{"kind":"Status","reason":"Conflict"}`}
	f := newFixture(t, protectedResponse, conflictResponse, objectResponse, deletedResponse)
	NewWithT(t).Expect(f.pruneConfigMap()).To(Equal(changeset.Result{Action: changeset.Deleted}))
}
