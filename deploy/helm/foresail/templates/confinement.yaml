{{/* The right to annotate a pod is otherwise the right to change its image. */}}
{{- $name := include "foresail.name" . }}
{{- $resizer := include "foresail.resizer" . }}
{{- $placing := .Values.placement.enabled }}
{{- $accounts := dict $name $placing (printf "%s-agent" $name) (and $placing .Values.agent.enabled) }}
{{- range $account, $places := $accounts }}
{{- $agent := ne $account $name }}
{{- if or $places (eq $account $resizer) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $account }}-pods
  labels: {{- include "foresail.labels" $ | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods, pods/resize, pods/status]}
  matchConditions:
    - name: foresail
      expression: request.userInfo.username == 'system:serviceaccount:{{ $.Release.Namespace }}:{{ $account }}'
  variables:
    - {name: before, expression: "oldObject.metadata.?annotations.orValue({})"}
    - {name: after, expression: "object.metadata.?annotations.orValue({})"}
    - {name: part, expression: "request.?subResource.orValue('')"}
    - {name: gates, expression: "oldObject.spec.?schedulingGates.orValue([]).map(gate, gate.name)"}
    - {name: gated, expression: "{{ if $agent }}false{{ else }}'foresail.dev/placement' in variables.gates{{ end }}"}
    - name: ours
      {{- if $agent }}
      expression: >-
        ['foresail.dev/memory'] + (request.namespace == '{{ $.Release.Namespace }}'
        && request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([]) == [oldObject.metadata.name]
        ? ['foresail.dev/probed-rtt-ms'] : [])
      {{- else }}
      expression: "['foresail.dev/memory', 'foresail.dev/planned-node', 'controller.kubernetes.io/pod-deletion-cost']"
      {{- end }}
  validations:
    {{- if $agent }}
    - message: the agent may change only the pods of its own node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [oldObject.spec.?nodeName.orValue('')]
    {{- end }}
    - message: Foresail may change only a pod's size, its own annotations, and the preferred node of a pod that it has gated
      expression: >-
        (variables.part == 'resize' || object.spec == oldObject.spec || (variables.gated
          && variables.gates.filter(gate, gate != 'foresail.dev/placement') == object.spec.?schedulingGates.orValue([]).map(gate, gate.name)
          {{- range list "containers" "initContainers" "tolerations" "nodeSelector" "activeDeadlineSeconds" "affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution" }}
          && object.spec.?{{ . }} == oldObject.spec.?{{ . }}
          {{- end }}))
        && (variables.part != 'status' || (variables.gated
          && object.status.?phase == oldObject.status.?phase && object.status.?podIPs == oldObject.status.?podIPs
          && object.status.?conditions == oldObject.status.?conditions))
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
        && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        {{- /* Another webhook may stamp a pod on each update, and that must not keep it gated. */}}
        && (variables.gated || (object.metadata.?labels == oldObject.metadata.?labels
        && variables.before.all(key, key in variables.ours || key in variables.after)
        && variables.after.all(key, key in variables.ours || (key in variables.before && variables.before[key] == variables.after[key]))))
---
{{ include "foresail.enforced" (list $ (printf "%s-pods" $account)) }}
{{- end }}
{{- end }}
{{- if $placing }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-webhook
  labels: {{- include "foresail.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [mutatingwebhookconfigurations]}
  matchConditions:
    - name: foresail
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}'
  validations:
    - message: Foresail may change only its webhook's certificates
      expression: >-
        size(object.webhooks) == 1
        {{- range list "rules" "objectSelector" "namespaceSelector" "matchConditions" "failurePolicy" "clientConfig.?service" }}
        && object.webhooks[0].?{{ . }} == oldObject.webhooks[0].?{{ . }}
        {{- end }}
---
{{ include "foresail.enforced" (list . (printf "%s-webhook" $name)) }}
{{- end }}
