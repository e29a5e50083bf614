# A Ray cluster of your own machines: fill in the addresses and the user, then `ray up infra/ray-cluster.yaml`.
# Each needs the same DataFarm with its `ray` extra on the PATH, and the workspace at one shared path.
# `ray up` gives each the cluster's token. Keep their ports on a private network.
cluster_name: datafarm

provider:
  type: local
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS]

auth:
  ssh_user: USER

head_start_ray_commands:
  - ray stop
  - ray start --head --port 6379 --include-dashboard false --disable-usage-stats --autoscaling-config ~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address $RAY_HEAD_IP:6379 --disable-usage-stats
