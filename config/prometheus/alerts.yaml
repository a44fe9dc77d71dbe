# Example rules in Prometheus' own format. For the Prometheus Operator, put groups under the spec of a PrometheusRule.
# set_namespace is empty for a GlobalResourceSet.
groups:
- name: resourceset
  rules:
  - alert: ResourceSetManagerDown
    expr: absent(resourceset_clusters)
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: No ResourceSet manager is being scraped. Add-ons may not be applied to new clusters.
  - alert: ResourceSetClustersUnhealthy
    expr: max by (set_kind, set_namespace, set_name) (resourceset_set_clusters{state="unhealthy"}) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: >-
        {{ $labels.set_kind }} {{ with $labels.set_namespace }}{{ . }}/{{ end }}{{ $labels.set_name }}
        is unhealthy on {{ $value }} clusters. kubectl resourceset status lists the clusters and the objects.
  - alert: ResourceSetRolloutHalted
    expr: max by (set_kind, set_namespace, set_name) (resourceset_rollout_phase{phase="Halted"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.set_kind }} {{ with $labels.set_namespace }}{{ . }}/{{ end }}{{ $labels.set_name }}
        has a halted rollout. kubectl resourceset rollout status shows the cause.
  - alert: ResourceSetRolledBack
    expr: max by (set_kind, set_namespace, set_name) (resourceset_rollout_phase{phase="RolledBack"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.set_kind }} {{ with $labels.set_namespace }}{{ . }}/{{ end }}{{ $labels.set_name }}
        is rolled back to its last good revision. kubectl resourceset rollout status shows the cause.
  - alert: ResourceSetClustersFailed
    expr: max by (set_kind, set_namespace, set_name) (resourceset_set_clusters{state="failed"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.set_kind }} {{ with $labels.set_namespace }}{{ . }}/{{ end }}{{ $labels.set_name }}
        has failed on {{ $value }} clusters. kubectl resourceset status lists the clusters and the causes.
  - alert: ResourceSetClustersWaiting
    expr: max by (set_kind, set_namespace, set_name) (resourceset_set_clusters{state="waiting"}) > 0
    for: 2h
    labels: {severity: info}
    annotations:
      summary: >-
        {{ $labels.set_kind }} {{ with $labels.set_namespace }}{{ . }}/{{ end }}{{ $labels.set_name }}
        has {{ $value }} clusters that are provisioning, paused, or waiting for a dependency or a rollout.
  - alert: ResourceSetFailuresRecurring
    expr: sum by (set_kind, set_namespace, set_name, reason) (increase(resourceset_failures_total[10m])) > 5
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.set_kind }} {{ with $labels.set_namespace }}{{ . }}/{{ end }}{{ $labels.set_name }}
        has recurring failures with reason {{ $labels.reason }}.
  - alert: ResourceSetDriftRecurring
    expr: sum by (set_kind, set_namespace, set_name) (increase(resourceset_repairs_total[30m])) > 20
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.set_kind }} {{ with $labels.set_namespace }}{{ . }}/{{ end }}{{ $labels.set_name }}
        has objects that another client repeatedly changes, and the drift is repeatedly repaired.
  - alert: ResourceSetApplySlow
    expr: histogram_quantile(0.9, sum by (le) (rate(resourceset_apply_duration_seconds_bucket[30m]))) > 120
    for: 30m
    labels: {severity: info}
    annotations:
      summary: The 90th percentile of the time to apply a change is over two minutes.
