groups:
  - name: linalgd
    rules:
      # Knows a server by its having had our metrics, so the job may have any name.
      - alert: LinalgdDown
        expr: up == 0 and on (job, instance) last_over_time(linalgd_build_info[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: Its sessions are lost. If it lost its GPU, its last log lines say why.

      - alert: LinalgdNoReplicaServing
        expr: absent(linalgd_serving == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No server takes new sessions.
          description: All are down or draining, or none is scraped.

      # Callers cause the other codes.
      - alert: LinalgdInternalErrors
        expr: >-
          sum by (job, instance) (
            increase(linalgd_op_errors_total{code=~"INTERNAL|UNKNOWN|DATA_LOSS"}[10m]) > 0
            or linalgd_op_errors_total{code=~"INTERNAL|UNKNOWN|DATA_LOSS"} > 0
              unless last_over_time(linalgd_op_errors_total[1h] offset 10m))
        labels: {severity: warning}
        annotations:
          summary: "Ops on {{ $labels.instance }} fail through no fault of their callers."
          description: See its log, and the kernel's log for Xid errors of the GPU.

      - alert: LinalgdRefusingWork
        expr: >-
          sum by (job, instance) (rate(linalgd_calls_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0.1
          or sum by (job, instance) (rate(linalgd_op_errors_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing work at a limit."
          description: Raise the tenant's limit, or add a replica.

      - alert: LinalgdDeviceMemoryNearlyFull
        expr: linalgd_device_memory_used_bytes / linalgd_device_memory_limit_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          description: Add a replica, or see who holds the memory with `linalg sessions`.

      - alert: LinalgdTenantNearQuota
        expr: linalgd_tenant_memory_used_bytes / linalgd_tenant_memory_limit_bytes > 0.9
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.tenant }} holds {{ $value | humanizePercentage }} of its quota on {{ $labels.instance }}."
          description: Published objects count until they are unpublished.

      - alert: LinalgdAuthenticationFailures
        expr: sum by (job, instance) (rate(linalgd_calls_total{code="UNAUTHENTICATED"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps getting calls without a valid token."
          description: A client has an old token, or someone is guessing.
