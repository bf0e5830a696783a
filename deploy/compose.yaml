# A cluster on one Docker host. docs/operations.md says how to make the secrets and submit a job.
name: scenedex

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?set it in deploy/.env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in deploy/.env}

x-environment: &environment
  <<: *keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  SCENEDEX_BROKER: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0

x-scenedex: &scenedex
  image: scenedex
  pull_policy: build
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  environment: *environment
  depends_on:
    redis:
      condition: service_healthy
    s3:
      condition: service_healthy

services:
  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    # The password goes in on standard input, so that no process list shows it.
    command:
      - sh
      - -c
      - |
        exec redis-server - --appendonly yes --maxmemory-policy noeviction "$$@" <<END
        requirepass $$REDISCLI_AUTH
        END
      - redis
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    environment: *keys
    # Only the S3 port asks for keys, so all others stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.peers=none
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -filer
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    ports:
      - 127.0.0.1:8333:8333
    volumes:
      - s3:/data
    healthcheck:
      test: ["CMD", "wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *scenedex
    restart: unless-stopped
    command: ["worker", "--concurrency", "2"]
    stop_grace_period: 2m
    healthcheck:
      test: ["CMD", "scenedex", "worker", "--check"]
      interval: 30s
      start_period: 30s

  flower:
    <<: *scenedex
    restart: unless-stopped
    command: ["flower", "--host", "0.0.0.0"]
    environment:
      <<: *environment
      SCENEDEX_FLOWER_AUTH: ${FLOWER_AUTH:?set it in deploy/.env}
    ports:
      - 127.0.0.1:5555:5555
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:5555/healthcheck')"]
      interval: 30s

  # docker compose run --rm cli index s3://photos s3://indexes/all --detach
  cli:
    <<: *scenedex
    profiles: [cli]

volumes:
  redis:
  s3:
