{{/* What the `restricted` pod security level asks for, and a read-only root. */}}
{{- define "linalgd.podSecurity" -}}
automountServiceAccountToken: false
# A Service named linalgd would otherwise fill the environment with LINALGD_* variables.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- define "linalgd.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}
