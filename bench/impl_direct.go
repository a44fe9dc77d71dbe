package main

import (
	"context"
	"log"
	"sync"
	"time"
)

// applyFunc applies the bundle to one cluster, with markerValue in the marker.
type applyFunc func(ctx context.Context, markerValue string) error

// connectFunc connects to a target and returns the applyFunc for it.
type connectFunc func(context.Context, *target) (applyFunc, error)

// connectLazily defers connect until the first apply, so that its time is measured, as it is for the manager.
func connectLazily(connect connectFunc) connectFunc {
	return func(ctx context.Context, t *target) (applyFunc, error) {
		connectOnce := sync.OnceValues(func() (applyFunc, error) { return connect(ctx, t) })
		return func(ctx context.Context, markerValue string) error {
			apply, err := connectOnce()
			if err != nil {
				return err
			}
			return apply(ctx, markerValue)
		}, nil
	}
}

// directImplementation is an implementation that uses no management cluster. It runs one goroutine for each cluster,
// which applies the bundle and retries without backoff.
type directImplementation struct {
	env        *benchmarkEnv
	connect    connectFunc
	applyFuncs []applyFunc
	inFlight   sync.WaitGroup
}

func (d *directImplementation) setUp(ctx context.Context) error {
	for _, t := range d.env.targets {
		apply, err := d.connect(ctx, t)
		if err != nil {
			return err
		}
		d.applyFuncs = append(d.applyFuncs, apply)
	}
	return nil
}

func (d *directImplementation) startInstall(ctx context.Context) error { return d.startEdit(ctx) }

func (d *directImplementation) startEdit(ctx context.Context) error {
	d.inFlight.Wait()
	markerValue := d.env.markerValue()
	for _, apply := range d.applyFuncs {
		d.inFlight.Go(func() { retryUntilSuccess(ctx, func() error { return apply(ctx, markerValue) }) })
	}
	return nil
}

// retryUntilSuccess calls attempt without delay until it succeeds or ctx is done. It logs the error once a minute.
func retryUntilSuccess(ctx context.Context, attempt func() error) {
	lastLogTime := time.Now()
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return
		}
		if time.Since(lastLogTime) > time.Minute {
			log.Printf("retrying a failed apply: %.300s", err)
			lastLogTime = time.Now()
		}
	}
}
