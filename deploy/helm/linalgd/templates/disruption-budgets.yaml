{{- if .Values.disruptionBudget.enabled }}
{{- range $component, $limit := dict "server" .Values.disruptionBudget.maxUnavailable "proxy" 1 }}
{{- $labels := include "linalgd.labels" (list $ $component) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "linalgd.name" $ }}-{{ $component }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: {{ $limit }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
{{- end }}
