{{- $name := include "foresail.name" . }}
{{- if .Values.placement.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-webhook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "foresail.labels" . | nindent 4 }}
spec:
  selector: {{- include "foresail.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
# The operator fills in the caBundle. While it is away, pods are admitted with no gate.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{- include "foresail.metadata" . | nindent 2 }}
webhooks:
  - name: placement.foresail.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    objectSelector:
      matchLabels: {foresail.dev/place: "true"}
    matchConditions:
      - {name: unbound, expression: "object.spec.?nodeName.orValue('') == ''"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods], scope: Namespaced}
    clientConfig:
      service: {namespace: {{ .Release.Namespace }}, name: {{ $name }}-webhook, path: /gate}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-placement
  labels: {{- include "foresail.labels" . | nindent 4 }}
rules:
  # Admission policies narrow these two.
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch, delete]
  - {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list]}
  {{- if .Values.placement.rebalance.enabled }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
---
{{ include "foresail.binding" (list . "ClusterRole" (printf "%s-placement" $name) $name) }}
{{- if .Values.agent.enabled }}
---
# For the RTT that each agent notes on its own pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-probe
  namespace: {{ .Release.Namespace }}
  labels: {{- include "foresail.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
---
{{ include "foresail.binding" (list . "Role" (printf "%s-probe" $name) (printf "%s-agent" $name)) }}
{{- end }}
{{- end }}
{{- if or .Values.placement.enabled (lookup "v1" "Service" .Release.Namespace (printf "%s-webhook" $name)) }}
---
# Lifts every gate while the rights to do so are still there: before an uninstall, or an upgrade that turns placement off.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name | trunc 54 }}-withdraw
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: {{ ternary "pre-delete" "pre-upgrade" .Values.placement.enabled }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "foresail.pod" (list . .Values) | nindent 6 }}
      containers:
        - name: withdraw
          {{- include "foresail.image" . | nindent 10 }}
          command: [foresail, withdraw, --name={{ $name }}]
          resources: {{- toYaml .Values.resources | nindent 12 }}
{{- end }}
