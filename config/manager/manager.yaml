apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller-manager
  labels:
    control-plane: controller-manager
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      serviceAccountName: manager
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      tolerations:
      - key: node-role.kubernetes.io/control-plane
        effect: NoSchedule
      containers:
      - name: manager # clusterctl and Tilt look for this name.
        image: localhost/capi-resourceset/manager:dev
        command: [/manager]
        args:
        - --leader-elect
        - --diagnostics-address=${CAPI_DIAGNOSTICS_ADDRESS:=:8443}
        - --insecure-diagnostics=${CAPI_INSECURE_DIAGNOSTICS:=false}
        - --feature-gates=GlobalResourceSet=${EXP_GLOBAL_RESOURCE_SET:=false}
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: CONTAINER_MEMORY_LIMIT # The manager sets GOMEMLIMIT a little under it.
          valueFrom:
            resourceFieldRef:
              resource: limits.memory
        ports:
        - name: healthz
          containerPort: 9440
        - name: metrics
          containerPort: 8443
        readinessProbe:
          httpGet: {path: /readyz, port: healthz}
        livenessProbe:
          httpGet: {path: /healthz, port: healthz}
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 4Gi} # hack/release makes it the variable RESOURCESET_MEMORY_LIMIT. Tilt cannot parse one here.
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
