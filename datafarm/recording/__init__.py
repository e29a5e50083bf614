"""Reading the calibration episode."""
