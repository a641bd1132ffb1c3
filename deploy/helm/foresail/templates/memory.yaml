{{- $account := include "foresail.resizer" . }}
{{- if $account }}
{{- $name := printf "%s-memory" (include "foresail.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "foresail.labels" . | nindent 4 }}
rules:
  - {apiGroups: [foresail.dev], resources: [memorypolicies], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
  # An admission policy narrows these.
  - {apiGroups: [""], resources: [pods, pods/resize], verbs: [patch]}
---
{{ include "foresail.binding" (list . "ClusterRole" $name $account) }}
{{- end }}
