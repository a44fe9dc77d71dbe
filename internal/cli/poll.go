package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/capi-resourceset/resourceset/internal/retry"
)

func addTimeoutFlag(cmd *cobra.Command) *time.Duration {
	return cmd.Flags().Duration("timeout", 5*time.Minute, "Wait at most this long. Zero means no timeout")
}

// withTimeout returns a context whose cause is a failureError after timeout. A timeout of 0 means no timeout.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, failureError("timed out after "+timeout.String()))
}

// pollUntilDone calls condition until it is done or timeout expires, and prints a warning at the first of a series of
// transient errors. The first call must succeed, so that a wrong server address fails immediately.
func (a *app) pollUntilDone(ctx context.Context, timeout time.Duration, condition func(context.Context) (done bool, err error)) error {
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	var hasSucceeded, isFailing bool
	return retry.Poll(ctx, func(ctx context.Context) (bool, error) {
		done, err := condition(ctx)
		switch {
		case err == nil:
			hasSucceeded, isFailing = true, false
		case ctx.Err() != nil:
		case !hasSucceeded:
			done = true
		case !isFailing && retry.IsTransient(err):
			isFailing = true
			a.log.printf(yellow, "%s; retrying", err)
		}
		return done, err
	})
}
