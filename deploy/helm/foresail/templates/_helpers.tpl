{{- define "foresail.name" -}}
{{- contains "foresail" .Release.Name | ternary .Release.Name (printf "%s-foresail" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "foresail.selector" -}}
app.kubernetes.io/name: foresail
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "foresail.labels" -}}
{{ include "foresail.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "foresail.metadata" -}}
name: {{ include "foresail.name" . }}
labels: {{- include "foresail.labels" . | nindent 2 }}
{{- end -}}

{{/* Who resizes memory. */}}
{{- define "foresail.memory" -}}
{{- if not .Values.memory.enabled }}off{{ else if .Values.agent.enabled }}agent{{ else }}prometheus{{ end -}}
{{- end -}}

{{/* What every pod has. It takes the chart's context, and the values that place the pod. */}}
{{- define "foresail.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- with (first .).Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key := list "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get (last $) $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "foresail.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* What the operator's container and the training job's share. */}}
{{- define "foresail.container" -}}
{{ include "foresail.image" . }}
args:
  - --name={{ include "foresail.name" . }}
  - {{ printf "--log=%s" .Values.log.filter | quote }}
  - --log-format={{ .Values.log.format }}
  {{- if not .Values.prometheus.confineQueries }}
  - --unconfined-queries
  {{- end }}
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  {{- if .Values.prometheus.urlSecret }}
  - name: PROMETHEUS_URL
    valueFrom: {secretKeyRef: {name: {{ .Values.prometheus.urlSecret | quote }}, key: url}}
  {{- else if .Values.prometheus.url }}
  - name: PROMETHEUS_URL
    value: {{ .Values.prometheus.url | quote }}
  {{- end }}
{{- end -}}

{{/* The account that resizes memory, if any does. */}}
{{- define "foresail.resizer" -}}
{{- $source := include "foresail.memory" . -}}
{{- if eq $source "agent" }}{{ include "foresail.name" . }}-agent
{{- else if and (eq $source "prometheus") (or .Values.prometheus.url .Values.prometheus.urlSecret) }}{{ include "foresail.name" . }}
{{- end -}}
{{- end -}}

{{/* It takes the chart's context, Role or ClusterRole, the role's name, and the account's. */}}
{{- define "foresail.binding" -}}
{{- $chart := first . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ index . 1 }}Binding
metadata:
  name: {{ index . 2 }}
  {{- if eq (index . 1) "Role" }}
  namespace: {{ $chart.Release.Namespace }}
  {{- end }}
  labels: {{- include "foresail.labels" $chart | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 1 }}, name: {{ index . 2 }}}
subjects:
  - {kind: ServiceAccount, name: {{ last . }}, namespace: {{ $chart.Release.Namespace }}}
{{- end -}}

{{/* It takes the chart's context, and an admission policy's name. */}}
{{- define "foresail.enforced" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ last . }}
  labels: {{- include "foresail.labels" (first .) | nindent 4 }}
spec:
  policyName: {{ last . }}
  validationActions: [Deny]
{{- end -}}

{{/* The operator's arguments for placement. */}}
{{- define "foresail.steering" -}}
{{- with .Values.placement -}}
- --webhook=[::]:9443,0.0.0.0:9443
{{- range $flag, $value := dict "node-model" .model "node-interval" .interval "node-horizon" .horizon "node-threshold" .threshold "rtt-query" .rttQuery "network-query" .networkQuery }}
{{- if $value }}
- {{ printf "--%s=%v" $flag $value | replace "$(" "$$(" | quote }}
{{- end }}
{{- end }}
{{- if .rebalance.enabled }}
- --moves-per-hour={{ .rebalance.movesPerHour }}
- --move-after={{ .rebalance.after }}
{{- end }}
{{- end -}}
{{- end -}}
