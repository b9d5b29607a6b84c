# Prefect with PostgreSQL, a Dask cluster and an S3 server on one machine. See docs/deployment.md.
# There are no default passwords: put POSTGRES_PASSWORD, PREFECT_PASSWORD and S3_PASSWORD in .env.
name: hedgerow

x-hedgerow: &hedgerow
  image: hedgerow:local
  pull_policy: never
  init: true
  restart: unless-stopped

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: hedgerow
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?set it in deploy/.env}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 20

  prefect:
    <<: *hedgerow
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it in deploy/.env}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40

  prefect-worker:
    <<: *hedgerow
    command: [start-worker]
    environment:
      <<: *s3-client
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it in deploy/.env}
      HEDGEROW_CONFIG: /etc/hedgerow/settings/hedgerow.toml
      HEDGEROW_CLUSTER__ADDRESS: tcp://dask-scheduler:8786
    volumes: [./hedgerow.toml:/etc/hedgerow/settings/hedgerow.toml:ro]
    depends_on:
      prefect: { condition: service_healthy }
      bucket: { condition: service_completed_successfully }
      dask-worker: { condition: service_started }

  # Whoever reaches a Dask scheduler can run code on its workers, so it publishes no port.
  dask-scheduler:
    <<: *hedgerow
    command: [dask, scheduler, --no-dashboard]

  dask-worker:
    <<: *hedgerow
    command: [dask, worker, "tcp://dask-scheduler:8786", --no-dashboard]
    environment: *s3-client
    deploy: { replicas: 2 }
    depends_on: [dask-scheduler]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway checks keys, so the rest of SeaweedFS stays on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: [s3:/data]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 20

  bucket:
    <<: *hedgerow
    restart: "no"
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('hedgerow', exist_ok=True)"]
    environment: *s3-client
    depends_on:
      s3: { condition: service_healthy }

volumes:
  postgres:
  s3:
