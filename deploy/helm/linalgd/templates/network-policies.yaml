{{- if .Values.networkPolicy.enabled }}
{{- $name := include "linalgd.name" . }}
{{- $server := include "linalgd.labels" (list . "server") }}
{{- $proxy := include "linalgd.labels" (list . "proxy") }}
# A replica answers the proxy and the monitors, and calls nobody.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-server
  labels: {{- $server | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $server | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- $proxy | nindent 14 }}
      ports: [{port: 50051}, {port: 50052}]
    {{- with .Values.networkPolicy.monitors }}
    - from: {{ toJson . }}
      ports: [{port: 9464}]
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-proxy
  labels: {{- $proxy | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $proxy | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with .Values.networkPolicy.clients }}
    - from: {{ toJson . }}
      ports: [{port: 50051}]
    {{- end }}
    {{- with .Values.networkPolicy.monitors }}
    - from: {{ toJson . }}
      ports: [{port: 8405}]
    {{- end }}
  egress:
    - to:
        - podSelector:
            matchLabels: {{- $server | nindent 14 }}
      ports: [{port: 50051}, {port: 50052}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
