apiVersion: apps/v1
kind: Deployment
metadata:
  name: seedgate
  namespace: seedgate
  labels:
    app.kubernetes.io/name: seedgate
    app.kubernetes.io/component: webhook
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: seedgate
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: seedgate
        app.kubernetes.io/component: webhook
    spec:
      serviceAccountName: seedgate
      # A Service named seedgate would add SEEDGATE_* variables, the prefix by which flags are set.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: seedgate
              app.kubernetes.io/component: webhook
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: seedgate
              app.kubernetes.io/component: webhook
      containers:
        - name: seedgate
          image: seedgate:0.2.0
          args:
            - serve
            - --tls-cert-file=/etc/seedgate/tls/tls.crt
            - --tls-private-key-file=/etc/seedgate/tls/tls.key
            - --client-ca-file=/etc/seedgate/tls/ca.crt
          envFrom:
            - configMapRef:
                name: seedgate
          ports:
            - name: webhook
              containerPort: 2721
            - name: health
              containerPort: 2722
          # Not /readyz: replicas go stale together, and then still answer all that needs no graph, such as heartbeats.
          readinessProbe:
            httpGet:
              path: /startedz
              port: health
            periodSeconds: 3
            timeoutSeconds: 3
          # Nor here: a restart does nothing for a hub that cannot be reached.
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # seedgate stops accepting on SIGTERM, so the Service must have let go of the pod by then.
            preStop:
              exec:
                command: [sleep, '10']
          # From docs/performance.md. There is no CPU limit, as throttling would hold up every agent's requests.
          resources:
            requests:
              cpu: 250m
              memory: 320Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tls
              mountPath: /etc/seedgate/tls
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: seedgate-tls
            defaultMode: 288 # 0440
