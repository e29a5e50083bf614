"""Writing admitted episodes as a LeRobot v3.0 dataset."""
