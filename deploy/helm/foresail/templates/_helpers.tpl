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
