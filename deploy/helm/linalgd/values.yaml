image:
  # Where you pushed the image that deploy/image/Dockerfile builds.
  repository: linalgd
  # Empty means the chart's appVersion, with "-cpu" if gpu.count is 0.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 1
gpu:
  # For each replica. With 0 it computes on the CPU.
  count: 1
  resource: nvidia.com/gpu
# How long sessions may go on after their replica is told to stop.
drainSeconds: 300
# More flags for linalgd, such as ["--lease", "60s"].
extraArgs: []

config:
  # A Secret whose key config.json is the server's config, with the tenants and their tokens' hashes.
  secretName: ""
tls:
  # A Secret with tls.crt, tls.key and ca.crt. The config names them as tls/tls.crt and so on.
  secretName: ""
  # A name in that certificate. Empty means the name of the Service.
  serverName: ""
  # Clients need a certificate that ca.crt vouches for.
  requireClientCertificate: false
# Allows leaving out either Secret.
allowInsecure: false

store:
  # A PersistentVolumeClaim in which what is published outlives the pods. Replicas on several nodes
  # need one that is ReadWriteMany. Empty means no store.
  claimName: ""

resources:
  requests: {cpu: "2", memory: 4Gi}
runtimeClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

proxy:
  image: haproxy:2.6
  replicas: 2
  # The proxy looks for this many replicas, so scaling up to it restarts nothing.
  maxServers: 16
  resources:
    requests: {cpu: 500m, memory: 512Mi}
  nodeSelector: {}
  tolerations: []

service:
  type: ClusterIP
  port: 50051
  annotations: {}
clusterDomain: cluster.local

disruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: true
  # Who may call the service, and who may read metrics: lists of NetworkPolicy peers. By default
  # the pods of this namespace. An empty list lets nobody in.
  clients:
    - podSelector: {}
  monitors:
    - podSelector: {}
