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

{{/* What the operator's pod and the training job's share. */}}
{{- define "foresail.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "foresail.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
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
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}
