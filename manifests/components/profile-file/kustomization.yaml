# Serves the profile that the ConfigMap seedgate-profile holds under the key profile.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: seedgate
        namespace: seedgate
      spec:
        template:
          spec:
            containers:
              - name: seedgate
                env:
                  - name: SEEDGATE_PROFILE
                    value: /etc/seedgate/profile/profile.yaml
                volumeMounts:
                  - name: profile
                    mountPath: /etc/seedgate/profile
                    readOnly: true
            volumes:
              - name: profile
                configMap:
                  name: seedgate-profile
