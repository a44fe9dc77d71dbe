apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  labels: {app: server, tier: addon}
  annotations: {example.com/owner: platform}
spec:
  replicas: 2
  selector:
    matchLabels: {app: server}
  template:
    metadata:
      labels: {app: server, tier: addon}
      annotations: {example.com/scrape: "1"}
    spec:
      serviceAccountName: server
      nodeSelector: {kubernetes.io/os: linux}
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
      - name: server
        image: example.com/server:1.0
        args: [--level=1, --secure]
        env:
        - {name: LEVEL, value: info}
        - {name: MODE, value: active}
        - name: NODE
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        ports:
        - {name: http, containerPort: 8080}
        - {name: dns, containerPort: 5353, protocol: UDP}
        livenessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 20
        resources:
          requests: {cpu: 100m, memory: 64Mi}
          limits: {memory: 512Mi}
        volumeMounts:
        - {name: config, mountPath: /etc/server}
        - {name: cache, mountPath: /cache}
      - name: proxy
        image: example.com/proxy:latest
      volumes:
      - name: config
        configMap: {name: server}
      - name: cache
        emptyDir: {}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector:
    matchLabels: {app: agent}
  updateStrategy: {type: RollingUpdate}
  template:
    metadata:
      labels: {app: agent}
    spec:
      hostNetwork: true
      tolerations:
      - {operator: Exists, effect: NoSchedule}
      - {key: example.com/dedicated, operator: Exists}
      initContainers:
      - {name: install, image: "example.com/install:1.0", command: [install, /host]}
      containers:
      - name: agent
        image: example.com/agent:latest
        env:
        - {name: MTU, value: "1400"}
        ports:
        - {name: metrics, containerPort: 9100}
        readinessProbe:
          exec: {command: [check]}
        securityContext:
          capabilities: {add: [NET_ADMIN, NET_RAW]}
        volumeMounts:
        - {name: host, mountPath: /host}
      volumes:
      - name: host
        hostPath: {path: /opt/agent}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
  labels: {app: store}
spec:
  serviceName: store
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      serviceAccountName: store
      containers:
      - name: store
        image: example.com/store:2.1
        imagePullPolicy: Always
        env:
        - name: PASSWORD
          valueFrom:
            secretKeyRef: {name: store, key: password}
        ports:
        - {containerPort: 5432}
        startupProbe:
          tcpSocket: {port: 5432}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
