rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - name: a busy server whose callers make mistakes, beside another job that is down
    interval: 1m
    input_series:
      - {series: 'linalgd_serving', values: 1x30}
      - {series: 'up{job="other"}', values: 0x30}
      - {series: 'linalgd_build_info', values: 1x30}
      - {series: 'linalgd_op_errors_total{code="INVALID_ARGUMENT"}', values: 0+600x30}
      - {series: 'linalgd_op_errors_total{code="INTERNAL"}', values: 1x30}
      - {series: 'linalgd_device_memory_used_bytes', values: 80x30}
      - {series: 'linalgd_device_memory_limit_bytes', values: 100x30}
      - {series: 'linalgd_tenant_memory_used_bytes', values: 80x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: the only server dies
    interval: 1m
    input_series:
      - {series: 'linalgd_serving', values: 1 1 stale}
      - {series: 'linalgd_build_info', values: 1 1 stale}
      - {series: 'up', values: 1 1 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="LinalgdDown"}', value: 1}
          - {labels: '{alertname="LinalgdNoReplicaServing"}', value: 1}

  - name: the first internal error, which starts its series
    interval: 1m
    input_series:
      - {series: 'linalgd_serving', values: 1x30}
      - {series: 'linalgd_op_errors_total{code="INTERNAL"}', values: _x15 1x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="LinalgdInternalErrors"}', value: 1}

  - name: memory is short
    interval: 1m
    input_series:
      - {series: 'linalgd_serving', values: 1x30}
      - {series: 'linalgd_op_errors_total{code="RESOURCE_EXHAUSTED"}', values: 0+60x30}
      - {series: 'linalgd_device_memory_used_bytes', values: 95x30}
      - {series: 'linalgd_device_memory_limit_bytes', values: 100x30}
      - {series: 'linalgd_tenant_memory_used_bytes', values: 95x30}
      - {series: 'linalgd_tenant_memory_limit_bytes', values: 100x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LinalgdRefusingWork"}', value: 1}
          - {labels: '{alertname="LinalgdDeviceMemoryNearlyFull"}', value: 1}
          - {labels: '{alertname="LinalgdTenantNearQuota"}', value: 1}

  - name: a wrong token
    interval: 1m
    input_series:
      - {series: 'linalgd_serving', values: 1x30}
      - {series: 'linalgd_calls_total{code="UNAUTHENTICATED"}', values: 0+600x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LinalgdAuthenticationFailures"}', value: 1}
