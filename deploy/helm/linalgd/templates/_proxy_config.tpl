{{/* The second file of files/haproxy.cfg. Each replica that may ever exist has its lines, and
counts as gone while its name does not resolve. */}}
{{- define "linalgd.replicasConfig" -}}
{{- $name := include "linalgd.name" . -}}
{{- $rest := printf "%s-replicas.%s.svc.%s:50051 resolvers cluster init-addr none" $name .Release.Namespace .Values.clusterDomain -}}
{{- $replicas := list -}}
{{- range until (int .Values.proxy.maxServers) }}{{ $replicas = append $replicas (printf "%s-%d" $name .) }}{{ end -}}
resolvers cluster
    parse-resolv-conf
    hold nx 2s
    # A fault of the name service must not end sessions.
    hold other 24h
    hold refused 24h
    hold timeout 24h

backend sessions from serving
{{- range $replicas }}
    server {{ . }} {{ . }}.{{ $rest }}
{{- end }}

backend calls from base
    balance roundrobin
{{- range $replicas }}
    server {{ . }} {{ . }}.{{ $rest }} track sessions/{{ . }}
{{- end }}
{{ range $replicas }}
backend replica.{{ . }} from alive
    server {{ . }} {{ . }}.{{ $rest }}
{{ end }}
{{- end -}}
