# One server on this machine's GPU, and a Prometheus that watches it:
#
#   docker compose -f deploy/compose/compose.yaml up -d
#
# Only this machine can reach them. Before you publish the server's port any wider, replace
# --allow-insecure with a mounted --config.
name: linalgd

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  linalgd:
    <<: *confined
    image: linalgd:0.1.0
    pull_policy: build
    build: {context: ../.., dockerfile: deploy/image/Dockerfile, target: gpu}
    command: [--allow-insecure, --drain, 60s]
    stop_grace_period: 75s
    ports: ["127.0.0.1:50051:50051"]
    # Keeps the compiled kernels from one start to the next.
    volumes: ["kernels:/tmp"]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  prometheus:
    <<: *confined
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

volumes:
  kernels:
  prometheus:
