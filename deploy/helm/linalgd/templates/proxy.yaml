{{- $name := include "linalgd.name" . }}
{{- $labels := include "linalgd.labels" (list . "proxy") }}
{{- $config := dict "haproxy.cfg" (.Files.Get "files/haproxy.cfg") "replicas.cfg" (include "linalgd.replicasConfig" .) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-proxy
  labels: {{- $labels | nindent 4 }}
data: {{- toYaml $config | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-proxy
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.proxy.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/config: {{ toJson $config | sha256sum }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "8405"
    spec:
      {{- include "linalgd.podSecurity" . | nindent 6 }}
      terminationGracePeriodSeconds: 75
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.proxy.nodeSelector }}
      tolerations: {{ toJson .Values.proxy.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: haproxy
          image: {{ .Values.proxy.image }}
          {{- include "linalgd.containerSecurity" . | nindent 10 }}
          command: [haproxy, -W, -db, -f, /etc/proxy/haproxy.cfg, -f, /etc/proxy/replicas.cfg]
          env:
            - {name: LINALGD_PROXY_LISTEN, value: ":50051"}
            - {name: LINALGD_PROXY_STATUS, value: ":8405"}
            {{- if .Values.tls.secretName }}
            - {name: LINALGD_PROXY_CERT, value: /etc/tls/tls.crt}
            - {name: LINALGD_PROXY_CA, value: /etc/tls/ca.crt}
            - {name: LINALGD_PROXY_HOST, value: {{ .Values.tls.serverName | default $name | quote }}}
            {{- end }}
            {{- if .Values.tls.requireClientCertificate }}
            - {name: LINALGD_PROXY_CLIENT_CA, value: /etc/tls/ca.crt}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 8405}
          # Before it has found the replicas, a proxy would tell their clients that they are gone.
          # Later it stays ready when none is serving, for the sessions of those that drain.
          startupProbe:
            httpGet: {path: /ready, port: metrics}
            initialDelaySeconds: 3
            periodSeconds: 2
            failureThreshold: 1800
          readinessProbe: {tcpSocket: {port: metrics}, periodSeconds: 5}
          livenessProbe: {tcpSocket: {port: metrics}, periodSeconds: 10}
          lifecycle:
            # The Service needs a moment to stop sending new connections here.
            preStop: {exec: {command: [sleep, "5"]}}
          resources: {{ toJson .Values.proxy.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/proxy, readOnly: true}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}-proxy}}
        {{- with .Values.tls.secretName }}
        - {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  # Proxies learn of a new replica at different times, so a session's connections use just one.
  sessionAffinity: ClientIP
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.service.port }}, targetPort: grpc}
