package simulated_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/capi-resourceset/resourceset/internal/remote"
	"github.com/capi-resourceset/resourceset/test/framework"
	"github.com/capi-resourceset/resourceset/test/simulated"
)

func TestSimulated(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Simulated servers")
}

// responseBody contains the fields of a response that clients depend on.
type responseBody struct {
	Kind, Reason string
	Metadata     metav1.ObjectMeta
	Data         map[string]string
	Items        []responseBody
}

func (b responseBody) String() string {
	var managers []string
	for _, entry := range b.Metadata.ManagedFields {
		managers = append(managers, entry.Manager)
	}
	if b.Kind == "ConfigMapList" {
		return fmt.Sprint(b.Kind, len(b.Items))
	}
	return fmt.Sprint(b.Kind, b.Reason, b.Metadata.Namespace, b.Metadata.Name, b.Metadata.UID != "", b.Metadata.Labels, b.Metadata.Annotations, managers, b.Data, b.Items)
}

// recordTranscript sends the kinds of request that the manager and the ClusterResourceSet controller send, and returns
// one line for each response and watch event.
func recordTranscript(ctx context.Context, config *rest.Config) (transcript []string) {
	client, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	sendRequest := func(method, path, accept, contentType, body string) (io.ReadCloser, int) {
		request, err := http.NewRequestWithContext(ctx, method, config.Host+path, strings.NewReader(body))
		Expect(err).NotTo(HaveOccurred())
		request.Header.Set("Accept", accept)
		request.Header.Set("Content-Type", contentType)
		response, err := client.Do(request)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(response.Body.Close)
		return response.Body, response.StatusCode
	}
	const jsonType, applyType, configMapsPath = "application/json", "application/apply-patch+yaml", "/api/v1/namespaces/default/configmaps"
	recordResponse := func(method, path, accept, contentType, body string) {
		reader, code := sendRequest(method, path, accept, contentType, body)
		var decoded responseBody
		Expect(json.NewDecoder(reader).Decode(&decoded)).To(Succeed())
		transcript = append(transcript, fmt.Sprintln(method, path, code, decoded))
	}
	newConfigMap := func(name, metadata, value string) string {
		return fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q%s},"data":{"k":%q}}`, name, metadata, value)
	}
	const withLabels, withStaleVersion = `,"labels":{"a":"b"}`, `,"labels":{"a":"b"},"resourceVersion":"1"`

	recordResponse("PATCH", configMapsPath+"/one?fieldManager=m", remote.AcceptMetadataOnly, applyType, newConfigMap("one", withStaleVersion, "1"))
	stream, _ := sendRequest("GET", "/api/v1/configmaps?watch=true&labelSelector=a&sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan", remote.AcceptMetadataOnly, "", "")
	events := json.NewDecoder(stream)
	recordEvent := func() {
		var event struct {
			Type   string
			Object responseBody
		}
		// Skip periodic bookmarks, which a real server can send at any time.
		for event.Type == "" || (event.Type == "BOOKMARK" && event.Object.Metadata.Annotations == nil) {
			Expect(events.Decode(&event)).To(Succeed())
		}
		transcript = append(transcript, fmt.Sprintln(event))
	}
	recordEvent()
	recordEvent()
	recordResponse("PATCH", configMapsPath+"/one?fieldManager=m", jsonType, applyType, newConfigMap("one", withStaleVersion, "2"))
	recordResponse("POST", configMapsPath+"?fieldManager=m", jsonType, jsonType, newConfigMap("two", "", "1"))
	recordResponse("POST", configMapsPath+"?fieldManager=m", jsonType, jsonType, newConfigMap("two", "", "1"))
	recordResponse("PATCH", configMapsPath+"/two?fieldManager=m", jsonType, "application/merge-patch+json", `{"data":{"k":"2"}}`)
	recordResponse("PATCH", configMapsPath+"/one?fieldManager=m", jsonType, applyType, newConfigMap("one", withLabels, "2"))
	recordEvent()
	recordResponse("PATCH", "/api/v1/namespaces/none/configmaps/one?fieldManager=m", jsonType, applyType, newConfigMap("one", "", "1"))
	recordResponse("GET", configMapsPath, jsonType, "", "")
	recordResponse("GET", configMapsPath+"?fieldSelector=metadata.name%3Dtwo", strings.Replace(remote.AcceptMetadataOnly, "Metadata;", "MetadataList;", 1), "", "")
	recordResponse("DELETE", configMapsPath+"/one", jsonType, jsonType, "")
	recordEvent()
	recordResponse("GET", configMapsPath+"/one", jsonType, "", "")
	recordResponse("GET", "/api/v1/namespaces/kube-system", remote.AcceptMetadataOnly, "", "")
	return transcript
}

var _ = It("returns the same responses as a real server, and has a different cluster UID", func(ctx context.Context) {
	testEnv, err := framework.Start(ctx, framework.Options{Workloads: 1, NoManagement: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(testEnv.Close)
	realConfig := testEnv.Workloads[0].Config
	model, err := simulated.NewModel(ctx, realConfig)
	Expect(err).NotTo(HaveOccurred())
	link, err := testEnv.NewLink(model.NewServer(), 0)
	Expect(err).NotTo(HaveOccurred())

	Expect(recordTranscript(ctx, link.Config())).To(Equal(recordTranscript(ctx, realConfig)))

	simulatedConnection, err := remote.Connect(ctx, link.Config())
	Expect(err).NotTo(HaveOccurred())
	realConnection, err := remote.Connect(ctx, realConfig)
	Expect(err).NotTo(HaveOccurred())
	Expect(simulatedConnection.Discovery()).To(Equal(realConnection.Discovery()))
	Expect(simulatedConnection.ClusterUID).NotTo(Equal(realConnection.ClusterUID))
})
