#!/bin/sh
# Registers the work pool and the deployments of a prefect.yaml, then works on the pool.
set -eu
: "${PREFECT_API_URL:?name the Prefect server}" "${HEDGEROW_CONFIG:?name the settings file}"

prefect work-pool create hedgerow --type process --overwrite
prefect --no-prompt deploy --all --prefect-file "${1:-/etc/hedgerow/prefect.yaml}"
exec prefect worker start --pool hedgerow
