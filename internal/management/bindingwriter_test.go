package management

import (
	"context"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// blockingWriteClient blocks each write until it receives the response.
type blockingWriteClient struct {
	client.Client
	responses chan *addonsv1.ResourceSetBinding
}

func (c blockingWriteClient) receiveResponse(into client.Object) error {
	(<-c.responses).DeepCopyInto(into.(*addonsv1.ResourceSetBinding))
	return nil
}

func (c blockingWriteClient) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.receiveResponse(object)
}

func (c blockingWriteClient) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	return c.receiveResponse(object)
}

func (c blockingWriteClient) Status() client.SubResourceWriter {
	return blockingStatusWriter{client: c}
}

type blockingStatusWriter struct {
	client.SubResourceWriter
	client blockingWriteClient
}

func (w blockingStatusWriter) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.client.receiveResponse(object)
}

func TestWriteResponseDoesNotRestoreBindingThatWasDeletedMeanwhile(t *testing.T) {
	base, response := newBindingVersion(testKey, "a", 1), newBindingVersion(testKey, "a", 2)
	target, record := SetCluster{Key: testKey, Cluster: &clusterv1.Cluster{}}, addonsv1.Record{Sequence: 1}
	for name, write := range map[string]func(context.Context, BindingWriter) (*addonsv1.ResourceSetBinding, error){
		"create": func(ctx context.Context, w BindingWriter) (*addonsv1.ResourceSetBinding, error) {
			return w.SaveRecord(ctx, target, nil, record)
		},
		"update": func(ctx context.Context, w BindingWriter) (*addonsv1.ResourceSetBinding, error) {
			return w.SaveRecord(ctx, target, base, record)
		},
		"status patch": func(ctx context.Context, w BindingWriter) (*addonsv1.ResourceSetBinding, error) {
			return w.PatchStatus(ctx, base, addonsv1.ResourceSetBindingStatus{Observed: "digest"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, cache := NewWithT(t), NewBindingCache()
				responses, result := make(chan *addonsv1.ResourceSetBinding), make(chan error)
				runWrite := func(whileInFlight func()) {
					go func() {
						_, err := write(t.Context(), BindingWriter{Client: blockingWriteClient{responses: responses}, Cache: cache, Limiter: noLimit{}})
						result <- err
					}()
					synctest.Wait()
					whileInFlight()
					responses <- response
					g.Expect(<-result).To(Succeed())
				}

				runWrite(func() {
					cache.Observe(response)
					cache.ObserveDeletion(newBindingVersion(testKey, "a", 3))
				})
				g.Expect(cache).To(Equal(NewBindingCache()))

				runWrite(func() { cache.ObserveDeletion(newBindingVersion(testKey, "predecessor", 0)) })
				g.Expect(cache.Get(testKey)).To(Equal(response))
			})
		})
	}
}
