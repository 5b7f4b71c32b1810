# For a Karmada hub. karmadactl register asks for the same lifetime for its hub-admin certificate as for the agent's.
# This cuts the first to ten minutes, so that seedgate approve grants it.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: seedgate-karmada-register
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [certificates.k8s.io]
        apiVersions: [v1]
        resources: [certificatesigningrequests]
        operations: [CREATE]
  matchConditions:
    - name: rbac-generator
      expression: request.?name.orValue('').startsWith('agent-rbac-generator-')
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/expirationSeconds", value: 600}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: seedgate-karmada-register
spec:
  policyName: seedgate-karmada-register
