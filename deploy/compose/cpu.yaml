# For a machine without a GPU:
#
#   docker compose -f deploy/compose/compose.yaml -f deploy/compose/cpu.yaml up -d
services:
  linalgd:
    image: linalgd:0.1.0-cpu
    build: {target: cpu}
    deploy: !reset null
