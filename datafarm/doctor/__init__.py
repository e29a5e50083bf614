"""Why a policy might fail on a rig: its calibration, its control and its assets. It informs, and gates nothing."""
