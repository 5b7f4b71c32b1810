apiVersion: apps/v1
kind: Deployment
metadata:
  name: seedgate-approver
  namespace: seedgate
  labels:
    app.kubernetes.io/name: seedgate
    app.kubernetes.io/component: approver
spec:
  # Requests wait for the approver, so one is enough. More need no leader.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: seedgate
      app.kubernetes.io/component: approver
  template:
    metadata:
      labels:
        app.kubernetes.io/name: seedgate
        app.kubernetes.io/component: approver
    spec:
      serviceAccountName: seedgate-approver
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: seedgate
          image: seedgate:0.2.0
          args: [approve]
          envFrom:
            - configMapRef:
                name: seedgate-approver
          ports:
            - name: health
              containerPort: 2722
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 20m
              memory: 192Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
