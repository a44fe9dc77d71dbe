package main

import (
	"context"
	_ "embed"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/test/upgrade"
)

//go:embed scenario.yaml
var initialManifests []byte

// scenario builds steps that run against an environment.
type scenario struct{ *upgrade.Environment }

// run creates the objects of scenario.yaml, starts managerBinary, and brings each set to the state to capture.
func (s scenario) run(ctx context.Context, managerBinary string) error {
	if err := s.createInitialObjects(ctx); err != nil {
		return err
	}
	if err := s.StartManager(ctx, managerBinary); err != nil {
		return err
	}
	a, b, c := s.Clusters[0], s.Clusters[1], s.Clusters[2]
	return s.runSteps(ctx,
		s.markAvailable("platform", "mirror.example.com/agent:1", a, b, c),
		s.expectReason("platform", addonsv1.ReadyReason),
		s.expectReason("dependent", addonsv1.ReadyReason),
		s.expectReason("shared-first", addonsv1.ReadyReason),
		s.expectReason("shared-second", addonsv1.ReadyReason),
		s.expectReason("root-owner", addonsv1.ReadyReason),

		s.expectReason("apply-once", addonsv1.ReadyReason),
		s.editConfigMap("once-edited"),
		s.deleteConfigMap("once-deleted"),
		s.editSource("apply-once", "value: original", "value: updated"),
		s.editSource("apply-once", "# placeholder", "{apiVersion: v1, kind: ConfigMap, metadata: {name: once-added}}"),

		s.expectReason("reapplied", addonsv1.ReadyReason),
		s.editSource("reapplied", "value: original", "value: updated"),
		s.annotateSet("reapplied", addonsv1.ReapplyAnnotation, "1"),
		s.WaitUntilIdle,
		s.editConfigMap("reapplied"),

		s.expectReason("paused", addonsv1.ReadyReason),
		s.annotateSet("paused", clusterv1.PausedAnnotation, "true"),
		s.expectReason("paused", addonsv1.PausedReason),
		s.editSource("paused", "value: original", "value: updated"),

		s.expectReason("failing", addonsv1.ReadyReason),
		s.editSource("failing", "value: original", "value: [unterminated"),
		s.expectReason("failing", addonsv1.SourceFailedReason),

		s.completeRollout("progressing", "agent:1"),
		s.editSource("progressing", "agent:1", "agent:2"),
		s.markAvailable("progressing", "agent:2", a),
		s.expectRollout("progressing", addonsv1.RolloutProgressing, 2),

		s.completeRollout("halted", "agent:1"),
		s.editSource("halted", "agent:1", "agent:2"),
		s.markAvailable("halted", "agent:2", a),
		s.markFailed("halted", b),
		s.expectRollout("halted", addonsv1.RolloutHalted, 2),

		s.completeRollout("rolled-back", "agent:1"),
		s.editSource("rolled-back", "agent:1", "agent:2"),
		s.markAvailable("rolled-back", "agent:2", a),
		s.markFailed("rolled-back", b),
		s.markAvailable("rolled-back", "agent:1", a, b),
		s.expectRollout("rolled-back", addonsv1.RolloutRolledBack, 0),

		s.completeRollout("completed", "agent:1"),
		s.editSource("completed", "agent:1", "agent:2"),
		s.completeRollout("completed", "agent:2"),
		s.editSource("completed", "agent:2", "agent:3"),
		s.completeRollout("completed", "agent:3"),
	)
}
