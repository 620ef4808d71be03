{{/* The Service's name, and the start of every other. Short enough for a StatefulSet's labels. */}}
{{- define "linalgd.name" -}}
{{- contains "linalgd" .Release.Name | ternary .Release.Name (printf "%s-linalgd" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* The labels of one component. Takes (list $ COMPONENT). */}}
{{- define "linalgd.labels" -}}
app.kubernetes.io/name: linalgd
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}
