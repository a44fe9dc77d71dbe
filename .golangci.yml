version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
  - durationcheck
  - errorlint
  - ginkgolinter
  - gocognit
  - gocritic
  - godot
  - gosec
  - intrange
  - misspell
  - nilerr
  - nolintlint
  - predeclared
  - revive
  - unconvert
  - unparam
  - usestdlibvars
  - wastedassign
  settings:
    depguard:
      rules:
        no-io-layer:
          files:
          - "**/internal/retry/**"
          - "**/internal/gzipjson/**"
          - "**/internal/manifest/**"
          - "**/internal/live/**"
          - "**/internal/merge/**"
          - "**/internal/changeset/**"
          - "**/internal/render/**"
          - "**/internal/plan/**"
          - "**/internal/rollout/**"
          - "**/internal/status/**"
          deny:
          - {pkg: github.com/capi-resourceset/resourceset/internal/remote, desc: &layers "see the layers in docs/architecture.md"}
          - {pkg: github.com/capi-resourceset/resourceset/internal/apply, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/engine, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/source, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/revision, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/management, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/desiredstate, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/scheduler, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/setup, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/cli, desc: *layers}
          - {pkg: sigs.k8s.io/controller-runtime, desc: this layer does no I/O}
          - {pkg: k8s.io/client-go/rest, desc: this layer does no I/O}
          - {pkg: k8s.io/client-go/dynamic, desc: this layer does no I/O}
          - {pkg: k8s.io/client-go/discovery, desc: this layer does no I/O}
        workload-cluster-layer:
          files:
          - "**/internal/remote/**"
          - "**/internal/apply/**"
          - "**/internal/engine/**"
          deny:
          - {pkg: github.com/capi-resourceset/resourceset/internal/source, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/revision, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/management, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/desiredstate, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/scheduler, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/setup, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/cli, desc: *layers}
        management-cluster-layer:
          files:
          - "**/internal/source/**"
          - "**/internal/revision/**"
          - "**/internal/management/**"
          - "**/internal/desiredstate/**"
          deny:
          - {pkg: github.com/capi-resourceset/resourceset/internal/remote, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/apply, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/engine, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/scheduler, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/setup, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/cli, desc: *layers}
        scheduling-layer:
          files:
          - "**/internal/scheduler/**"
          deny:
          - {pkg: github.com/capi-resourceset/resourceset/internal/setup, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/cli, desc: *layers}
        entry-points:
          files: ["**/internal/**"]
          deny:
          - {pkg: github.com/capi-resourceset/resourceset/controllers, desc: *layers}
        controllers:
          files: ["**/controllers/**"]
          deny:
          - {pkg: github.com/capi-resourceset/resourceset/internal/cli, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/internal/apply, desc: controllers write to workload clusters through package engine}
        api:
          files: ["**/api/**"]
          deny:
          - {pkg: github.com/capi-resourceset/resourceset/internal, desc: *layers}
          - {pkg: github.com/capi-resourceset/resourceset/controllers, desc: *layers}
        retries:
          files: ["**/internal/**", "**/controllers/**"]
          deny:
          - pkg: k8s.io/client-go/util/retry
            desc: it returns nil for a cancelled call; use internal/retry
        fake-clients:
          deny:
          - pkg: sigs.k8s.io/controller-runtime/pkg/client/fake
            desc: a fake client does not implement server-side apply correctly; use test/framework
          - pkg: k8s.io/client-go/kubernetes/fake
            desc: a fake client does not implement server-side apply correctly; use test/framework
          - pkg: k8s.io/client-go/dynamic/fake
            desc: a fake client does not implement server-side apply correctly; use test/framework
    gocognit:
      min-complexity: 25
    gosec:
      excludes:
      - G115 # Counts of clusters and objects are far below any integer's limit.
      - G304 # Reading the files that a user names is the job.
      - G404 # Jitter and ports need no secure randomness.
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    presets: [std-error-handling]
    rules:
    - path: _test\.go$|^test/|^hack/|^bench/
      linters: [gosec]
    - path: _test\.go$
      linters: [gocognit, unparam]
    - path: _test\.go$|^test/
      text: dot-imports

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/capi-resourceset/resourceset]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
