image:
  # No image is published. Build deploy/Dockerfile and push it.
  repository: ''
  # The chart's appVersion by default.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# One Secret becomes every service's environment. It needs CONVOKE_TOKEN, CONVOKE_SECRET_KEY and REDIS_URL,
# and may hold the AWS variables, model keys and channel tokens. For single sign-on, add CONVOKE_OIDC_ISSUER,
# CONVOKE_OIDC_CLIENT_ID and CONVOKE_OIDC_CLIENT_SECRET, and register https://HOST/sign-in/sso/callback.
secret:
  # The name of your own.
  existing: ''
  # Or the chart makes one from these, and Helm keeps them in its release history.
  values: {}

s3:
  bucket: ''
  endpoint: ''
  region: ''

# Further settings for every service, such as CONVOKE_MODEL and OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}

# A Secret whose keys are files in /etc/convoke/files of every pod, such as the certificates that REDIS_URL names.
filesSecret: ''

# Team files that the gateway applies as it starts: --set-file teams.fixers=team.yaml
teams: {}

# Each also takes nodeSelector, tolerations and runtimeClassName.
services:
  gateway:
    replicas: 2
    resources: &small
      requests: { cpu: 100m, memory: 256Mi }
      limits: { memory: 1Gi }
  manager: { replicas: 2, resources: *small }
  team-leader: { replicas: 2, resources: *small }
  skill-registry: { replicas: 2, resources: *small }
  approval: { replicas: 2, resources: *small }
  worker-runner:
    # Unused with autoscaling.
    replicas: 2
    # Agents' commands count toward these.
    resources:
      requests: { cpu: '1', memory: 2Gi }
      limits: { memory: 8Gi }

runners:
  # Turns at once in one runner.
  concurrency: 64
  # Gives runners what bubblewrap needs: a user namespace for the pod, an unmasked /proc, and the two profiles
  # below. With false they are confined like the other services, and agents' commands are refused.
  sandbox: true
  # The names of profiles on your nodes that allow namespaces and mounts. Without them, runners have none.
  # Ubuntu 24.04 nodes need one for AppArmor, since they refuse user namespaces to a process that has none.
  appArmorProfile: ''
  seccompProfile: ''
  # Commands' folders and cached setups.
  diskSize: 20Gi
  # Needs KEDA, and a Prometheus that scrapes through monitoring.podMonitor.
  autoscaling:
    enabled: false
    prometheusUrl: ''
    minReplicas: 2
    maxReplicas: 20
    # The share of all runners' slots that running and queued turns should fill.
    targetPercent: 75

ingress:
  enabled: false
  className: ''
  host: ''
  tlsSecret: ''
  annotations: {}

# For a cloud role that reaches the bucket.
serviceAccount:
  annotations: {}

monitoring:
  # These two need the Prometheus Operator, whose selectors must match `labels`.
  podMonitor: false
  alerts: false
  labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false

backup:
  enabled: false
  schedule: '17 3 * * *'
  # s3://BUCKET/PREFIX. Each backup gets a folder under it, and none is ever deleted.
  to: ''
  # The alerts fire when no backup has succeeded for this long. Keep it above the schedule's longest gap.
  alertAfterHours: 26
  # With false, only Redis is copied.
  files: true
  resources:
    requests: { cpu: 500m, memory: 512Mi }
