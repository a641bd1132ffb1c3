{{- if and .Values.agent.enabled (or .Values.memory.enabled .Values.placement.enabled) }}
{{- $name := printf "%s-agent" (include "foresail.name" .) }}
{{- $labels := include "foresail.labels" . | replace "component: operator" "component: agent" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "foresail.selector" . | replace "component: operator" "component: agent" | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      # It has no port to scrape.
      annotations: {{- omit .Values.podAnnotations "prometheus.io/scrape" "prometheus.io/port" | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "foresail.pod" (list . .Values.agent) | nindent 6 }}
      containers:
        - name: agent
          {{- include "foresail.image" . | nindent 10 }}
          command: [foresail, agent]
          args:
            - {{ ternary "--cgroups=/host/cgroup" "--no-memory" .Values.memory.enabled }}
            {{- if .Values.placement.enabled }}
            - --probe=$(POD_NAME)
            {{- end }}
            - --interval={{ .Values.agent.interval }}
            - {{ printf "--log=%s" .Values.log.filter | quote }}
            - --log-format={{ .Values.log.format }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          resources: {{- toYaml .Values.agent.resources | nindent 12 }}
      {{- if .Values.memory.enabled }}
          volumeMounts:
            - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
      volumes:
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
      {{- end }}
{{- end }}
