package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/live"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

// ReadLiveState sets Live on each write that has NeedsLiveRead, or SkipReason if the read fails. The caller must
// record what Live shows about the object's creator before the write, which can erase that information.
func (a *Applier) ReadLiveState(ctx context.Context, writes []changeset.Write) {
	runConcurrently(len(writes), func(i int) {
		write := &writes[i]
		if !write.NeedsLiveRead || write.Live != nil || write.SkipReason != nil {
			return
		}
		state, err := a.getState(ctx, write.Target)
		if err != nil {
			write.SkipReason = classifyError(err, write.Object.Redact)
			return
		}
		write.Live = state
	})
}

// getState reads the state of target. A missing object is not an error: its state has NotFound set.
func (a *Applier) getState(ctx context.Context, target changeset.Target) (*live.State, error) {
	request := remote.Request{Path: target.Path()}
	if !target.Resource.NeedsContent() {
		request.Accept = remote.AcceptMetadataOnly
	}
	response, err := a.Conn.Do(ctx, request)
	if apierrors.IsNotFound(err) {
		return &live.State{NotFound: true}, nil
	}
	if err != nil {
		return nil, err
	}
	state, err := live.DecodeState(target.Resource, response.Body)
	return &state, err
}

// getMetadata reads the metadata of target. It returns nil if the object does not exist.
func (a *Applier) getMetadata(ctx context.Context, target changeset.Target) (*metav1.PartialObjectMetadata, error) {
	response, err := a.Conn.Do(ctx, remote.Request{Path: target.Path(), Accept: remote.AcceptMetadataOnly})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return live.DecodeMetadata(response.Body)
}
