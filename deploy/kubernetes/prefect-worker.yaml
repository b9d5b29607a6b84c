apiVersion: apps/v1
kind: Deployment
metadata:
  name: prefect-worker
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: prefect-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: prefect-worker }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true }
      containers:
        - name: worker
          image: hedgerow
          args: [start-worker]
          env:
            - { name: HEDGEROW_CONFIG, value: /etc/hedgerow/settings/hedgerow.toml }
            - { name: HEDGEROW_CLUSTER__ADDRESS, value: "tcp://hedgerow-scheduler:8786" }
          envFrom:
            - secretRef: { name: hedgerow-prefect }
            - secretRef: { name: hedgerow-s3, optional: true }
          volumeMounts:
            - { name: settings, mountPath: /etc/hedgerow/settings, readOnly: true }
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
      volumes:
        - name: settings
          configMap: { name: hedgerow-settings }
