# Keeps what is published from one start to the next:
#
#   docker compose -f deploy/compose/compose.yaml -f deploy/compose/store.yaml up -d
services:
  linalgd:
    command: [--allow-insecure, --drain, 60s, --store, /var/tmp/store]
    # A new volume gets the permissions of the image's folder, and the server may write to this one.
    volumes: ["store:/var/tmp"]

volumes:
  store:
