"""What it costs to take rollouts to a LeRobot dataset, with DataFarm and without."""
