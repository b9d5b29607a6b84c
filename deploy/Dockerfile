# One image for Prefect's server and worker and for Dask's scheduler and workers, so that versions match.
# From the project's root: docker build -f deploy/Dockerfile -t hedgerow .
FROM python:3.15-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY ensemble /source/ensemble
COPY tasks /source/tasks
COPY flows /source/flows
RUN python -m venv /opt/hedgerow && /opt/hedgerow/bin/pip install --no-cache-dir /source

FROM python:3.15-slim
RUN useradd --create-home --uid 1000 hedgerow
COPY --from=build /opt/hedgerow /opt/hedgerow
COPY deploy/prefect.yaml /etc/hedgerow/prefect.yaml
COPY deploy/start-worker.sh /opt/hedgerow/bin/start-worker
ENV PATH=/opt/hedgerow/bin:$PATH \
    DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL=2s \
    DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL=500ms \
    DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/hedgerow/ui
USER 1000
WORKDIR /home/hedgerow
CMD ["hedgerow", "--help"]
