{{- $name := include "linalgd.name" . }}
{{- $labels := include "linalgd.labels" (list . "server") }}
{{- $claim := (.Values.store | default dict).claimName }}
{{- $gpus := int .Values.gpu.count }}
{{- if not (or .Values.allowInsecure (and .Values.tls.secretName .Values.config.secretName)) }}
{{- fail "set tls.secretName and config.secretName, or else allowInsecure=true" }}
{{- end }}
{{- if and .Values.tls.secretName (not .Values.config.secretName) }}
{{- fail "tls.secretName needs config.secretName, since the config turns on TLS" }}
{{- end }}
{{- if and .Values.tls.requireClientCertificate (not .Values.tls.secretName) }}
{{- fail "tls.requireClientCertificate needs tls.secretName" }}
{{- end }}
{{- if gt (int .Values.replicas) (int .Values.proxy.maxServers) }}
{{- fail "replicas is above proxy.maxServers, so some would get no work" }}
{{- end }}
{{- $devices := list }}
{{- range until $gpus }}{{ $devices = append $devices (printf "cuda:%d" .) }}{{ end }}
{{- $resources := deepCopy .Values.resources }}
{{- if $gpus }}
{{- $resources = merge $resources (dict "limits" (dict .Values.gpu.resource $gpus)) }}
{{- end }}
# A StatefulSet for its names alone: the proxy finds a session's replica by the name of its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}-replicas
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  # Longer than the cluster's DNS caches an answer, so the proxy has found a replaced replica before
  # the next one stops.
  minReadySeconds: 35
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      {{- include "linalgd.podSecurity" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: linalgd
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default (print .Chart.AppVersion (ternary "-cpu" "" (eq $gpus 0))) }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- include "linalgd.containerSecurity" . | nindent 10 }}
          args:
            - --replica=$(POD_NAME)
            - --device={{ join "," $devices | default "cpu" }}
            - --drain={{ int .Values.drainSeconds }}s
            {{- if .Values.config.secretName }}
            - --config=/etc/linalgd/config.json
            {{- end }}
            {{- if .Values.allowInsecure }}
            - --allow-insecure
            {{- end }}
            {{- if $claim }}
            - --store=/var/lib/linalgd
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: health, containerPort: 50052}
            - {name: metrics, containerPort: 9464}
          # On a GPU that the build has no machine code for, the first start compiles for minutes.
          startupProbe: {grpc: {port: 50052}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {grpc: {port: 50052}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50052}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          resources: {{ toJson $resources }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $claim }}
            - {name: store, mountPath: /var/lib/linalgd}
            {{- end }}
            {{- if .Values.config.secretName }}
            - {name: config, mountPath: /etc/linalgd, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $claim }}
        - {name: store, persistentVolumeClaim: {claimName: {{ quote $claim }}}}
        {{- end }}
        {{- with .Values.config.secretName }}
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: {{ quote . }}}
              {{- with $.Values.tls.secretName }}
              - secret:
                  name: {{ quote . }}
                  items:
                    - {key: tls.crt, path: tls/tls.crt}
                    - {key: tls.key, path: tls/tls.key}
                    - {key: ca.crt, path: tls/ca.crt}
              {{- end }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-replicas
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  # A draining replica is not ready, but its sessions must still find it.
  publishNotReadyAddresses: true
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9464}
