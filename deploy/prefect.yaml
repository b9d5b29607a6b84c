# Nightly retraining and scoring on a work pool. See docs/deployment.md.
#
#   prefect work-pool create hedgerow --type process
#   HEDGEROW_CONFIG=s3://bucket/hedgerow.toml prefect --no-prompt deploy --all --prefect-file deploy/prefect.yaml
#   prefect worker start --pool hedgerow
name: hedgerow

# Hedgerow is installed where the worker runs, so there is no code to fetch.
pull: []

definitions:
  shared: &shared
    work_pool:
      name: hedgerow
    parameters:
      # A URL, or an absolute path on the worker: each run starts in an empty folder.
      config: "{{ $HEDGEROW_CONFIG }}"
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

deployments:
  - <<: *shared
    name: nightly
    entrypoint: hedgerow.flows.orchestration:train
    schedules:
      - { cron: "0 3 * * *", timezone: UTC, slug: nightly }

  - <<: *shared
    name: morning
    entrypoint: hedgerow.flows.orchestration:score
    schedules:
      - { cron: "0 6 * * *", timezone: UTC, slug: morning }
