"""From a rollout to its videos."""
