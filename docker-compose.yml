# See docs/deployment.md.
name: convoke

x-service: &service
  build: { context: ., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 20s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  depends_on:
    valkey: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }
  # Model keys, channel tokens and the CONVOKE_OIDC_ variables of single sign-on go here.
  env_file: [{ path: .env, required: false }]
  environment:
    CONVOKE_TOKEN: ${CONVOKE_TOKEN:?Set it to a long random string}
    CONVOKE_SECRET_KEY: ${CONVOKE_SECRET_KEY:?Set it to a long random string}
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it to a long string of letters and digits}@valkey:6379
    S3_ENDPOINT: http://s3:8333
    S3_BUCKET: convoke
    AWS_ACCESS_KEY_ID: convoke
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?Set it to a long random string}
    OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

x-seaweedfs: &seaweedfs
  image: chrislusf/seaweedfs:4.18
  environment:
    AWS_ACCESS_KEY_ID: convoke
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET}
    WEED_JWT_FILER_SIGNING_KEY: ${S3_SECRET}

services:
  gateway: { <<: *service, command: service gateway, ports: ['127.0.0.1:18790:18790'] }
  manager: { <<: *service, command: service manager }
  team-leader: { <<: *service, command: service team-leader }
  skill-registry: { <<: *service, command: service skill-registry }
  approval: { <<: *service, command: service approval }
  worker-runner:
    <<: *service
    command: service worker-runner
    deploy: { replicas: '${RUNNERS:-2}' }
    # bubblewrap makes namespaces and mounts /proc, which the default profiles forbid.
    security_opt: ['no-new-privileges:true', seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  valkey:
    image: valkey/valkey:8
    command:
      - valkey-server
      - --requirepass
      - ${REDIS_PASSWORD}
      - --appendonly
      - 'yes'
      - --appendfsync
      - always
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
    restart: unless-stopped
    volumes: ['valkey:/data']
    environment: { REDISCLI_AUTH: '${REDIS_PASSWORD}' }
    healthcheck: { test: [CMD-SHELL, valkey-cli ping | grep -q PONG], interval: 2s, retries: 60 }
  s3:
    <<: *seaweedfs
    # Its master, volume server and filer ask for no key, so they stay on the container's loopback.
    command: server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0 -master.volumeSizeLimitMB=1024 -volume.max=0
    restart: unless-stopped
    volumes: ['s3:/data']
    healthcheck: { test: [CMD, wget, -qO-, 'http://127.0.0.1:8333/healthz'], interval: 2s, retries: 60 }
  bucket:
    <<: *seaweedfs
    network_mode: service:s3
    depends_on: { s3: { condition: service_healthy } }
    # It exists already at every start but the first. A service that finds none says so.
    entrypoint: [sh, -c, 'echo "s3.bucket.create -name convoke" | weed shell -master 127.0.0.1:9333; true']
  jaeger:
    image: jaegertracing/jaeger:2.10.0
    restart: unless-stopped
    environment: { JAEGER_LISTEN_HOST: 0.0.0.0 }
    ports: ['127.0.0.1:16686:16686']

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ['127.0.0.1:9090:9090']
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/helm/convoke/files/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ['127.0.0.1:3000:3000']
    environment: { GF_AUTH_ANONYMOUS_ENABLED: 'true', GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: 'true' }
    volumes:
      - ./deploy/compose/grafana-source.yml:/etc/grafana/provisioning/datasources/convoke.yml:ro
      - ./deploy/compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/convoke.yml:ro
      - ./deploy/helm/convoke/files/dashboard.json:/etc/grafana/dashboards/convoke.json:ro

volumes: { valkey: {}, s3: {}, prometheus: {} }
