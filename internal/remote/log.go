package remote

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const connectionLogLevel = 2

// connectionLogger logs the changes in the connection state of one cluster. It is not safe for concurrent use.
type connectionLogger struct {
	log logr.Logger
	// lastCause describes the error of the last probe. It is empty if that probe succeeded.
	lastCause string
}

// logProbeResult logs a successful probe, or an error that differs from that of the previous probe.
func (l *connectionLogger) logProbeResult(err error) {
	if err == nil {
		l.lastCause = ""
		l.log.Info("Connected to cluster")
		return
	}
	if cause := describeCause(err); cause != l.lastCause {
		l.lastCause = cause
		l.log.Info("Failed to connect to cluster", "cause", cause)
	}
}

func (l *connectionLogger) logDisconnect(err error) {
	cause := describeCause(err)
	if errors.Is(err, context.Canceled) {
		cause = "the connection was released, its kubeconfig changed or the manager is stopping"
	}
	l.log.Info("Disconnected from cluster", "cause", cause)
}

// describeCause returns the text of err with any message from the server replaced by the status code, because such a
// message can contain a secret.
func describeCause(err error) string {
	var statusErr *apierrors.StatusError
	if !errors.As(err, &statusErr) {
		return err.Error()
	}
	prefix, _, _ := strings.Cut(err.Error(), statusErr.Error())
	return fmt.Sprintf("%sthe server responded with %d", prefix, statusErr.ErrStatus.Code)
}
