# See "Containers" in docs/operations.md.
x-service: &service
  build: { context: ., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  depends_on:
    valkey: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }
  # Model keys and channel tokens go here.
  env_file: [{ path: .env, required: false }]
  environment:
    CONVOKE_TOKEN: ${CONVOKE_TOKEN:?Set it to a long random string}
    CONVOKE_SECRET_KEY: ${CONVOKE_SECRET_KEY:?Set it to a long random string}
    REDIS_URL: redis://valkey:6379
    S3_ENDPOINT: http://s3:8333
    S3_BUCKET: convoke
    AWS_ACCESS_KEY_ID: convoke
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?Set it to a long random string}
    OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

services:
  gateway: { <<: *service, command: service gateway, ports: ['127.0.0.1:18790:18790'] }
  manager: { <<: *service, command: service manager }
  team-leader: { <<: *service, command: service team-leader }
  skill-registry: { <<: *service, command: service skill-registry }
  approval: { <<: *service, command: service approval }
  worker-runner:
    <<: *service
    command: service worker-runner
    # bubblewrap makes namespaces and mounts /proc, which the default profiles forbid.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  valkey:
    image: valkey/valkey:8
    command: valkey-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    restart: unless-stopped
    volumes: ['valkey:/data']
    healthcheck: { test: [CMD, valkey-cli, ping], interval: 2s }
  s3:
    image: chrislusf/seaweedfs:4.18
    command: server -s3 -dir=/data
    restart: unless-stopped
    volumes: ['s3:/data']
    environment: { AWS_ACCESS_KEY_ID: convoke, AWS_SECRET_ACCESS_KEY: '${S3_SECRET}' }
    healthcheck: { test: [CMD, wget, -qO-, 'http://s3:8333/healthz'], interval: 2s, retries: 30 }
  bucket:
    image: chrislusf/seaweedfs:4.18
    depends_on: { s3: { condition: service_healthy } }
    entrypoint: [sh, -c, 'echo "s3.bucket.create -name convoke" | weed shell -master s3:9333; true']
  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: ['127.0.0.1:16686:16686']

volumes: { valkey: {}, s3: {} }
