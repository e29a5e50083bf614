# Deploys the flows to an existing work pool, whose workers have DataFarm installed:
#   export DATAFARM_POOL=my-pool DATAFARM_WORK=/data/blocks
#   prefect --no-prompt deploy --prefect-file infra/prefect.yaml --all
name: datafarm

# Each run fetches the keys from Secret blocks, so that no deployment holds them. There is no code to pull.
pull:
  - datafarm.flows.secrets.load:
      blocks:
        HF_TOKEN: datafarm-hf-token
        OPENAI_API_KEY: datafarm-openai-key

definitions:
  common: &common
    work_pool:
      name: "{{ $DATAFARM_POOL }}"
    concurrency_limit: 1
    parameters:
      work: "{{ $DATAFARM_WORK }}"

deployments:
  - <<: *common
    name: nightly
    entrypoint: datafarm.flows.deployed:farm
    parameters:
      work: "{{ $DATAFARM_WORK }}"
      add: 100
    schedules:
      - cron: "0 22 * * *"
        timezone: UTC
        active: false  # turn it on in the UI, once the workspace is adapted
  - <<: *common
    name: adapt
    entrypoint: datafarm.flows.deployed:adapt
  - <<: *common
    name: publish
    entrypoint: datafarm.flows.deployed:publish
