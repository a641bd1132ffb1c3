{{- $source := include "foresail.memory" . }}
{{- $agent := eq $source "agent" }}
{{- if or $agent (and (eq $source "prometheus") (or .Values.prometheus.url .Values.prometheus.urlSecret)) }}
{{- $name := printf "%s-memory" (include "foresail.name" .) }}
{{- $account := printf "%s%s" (include "foresail.name" .) (ternary "-agent" "" $agent) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "foresail.labels" . | nindent 4 }}
rules:
  - {apiGroups: [foresail.dev], resources: [memorypolicies], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
  # The admission policy below narrows these.
  - {apiGroups: [""], resources: [pods, pods/resize], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "foresail.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ .Release.Namespace }}}
---
# The right to annotate a pod is otherwise the right to change its image.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "foresail.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/resize]}
  matchConditions:
    - name: foresail
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $account }}'
  variables:
    - {name: before, expression: "oldObject.metadata.?annotations.orValue({})"}
    - {name: after, expression: "object.metadata.?annotations.orValue({})"}
  validations:
    {{- if $agent }}
    - message: the agent may change only the pods of its own node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [oldObject.spec.?nodeName.orValue('')]
    {{- end }}
    - message: Foresail may change only a pod's size and its own annotation
      expression: >-
        (request.?subResource.orValue('') == 'resize' || object.spec == oldObject.spec)
        && object.metadata.?labels == oldObject.metadata.?labels
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && variables.before.all(key, key == 'foresail.dev/memory' || key in variables.after)
        && variables.after.all(key, key == 'foresail.dev/memory' || (key in variables.before && variables.before[key] == variables.after[key]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "foresail.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
