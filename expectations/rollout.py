"""A rollout is worth rendering if the task was done, the physics is believable and the motion is good to learn from."""

from datafarm.expectations.suite import Rule, Suite

SUITE = Suite(
    labels=("failure",),
    rules=(
        Rule("judged", "The judge did not see the task done", low=1),
        Rule("solved_at_start", "The task was done before the arm moved", high=0),
        Rule("completed", "A skill gave up", low=1),
        # The physics audit.
        Rule("warnings", "The simulation was unstable", high=0),
        Rule("limit_excess_rad", "An action lies outside its joint's range", high=1e-4),
        Rule("joint_speed_rad_s", "A joint moved too fast", high=2.175),
        Rule("load_ratio", "A joint was overloaded", high=1),
        Rule("tracking_error_rad", "The arm did not follow its actions", high=0.05),
        Rule("collisions", "The arm or a prop hit something", high=0),
        Rule("penetration_m", "Two bodies sank into each other", high=0.003),
        Rule("loose_speed_m_s", "A prop was dropped or thrown", high=0.6),  # a fall of 18 mm
        Rule("slip_m", "A prop slipped in the hand", high=0.008),
        Rule("drift_m", "A prop had not settled by the end", high=0.002),
        # The demonstration.
        Rule("duration_s", "The episode is too short to show anything", low=1),
        Rule("lag_frames", "The action is a copy of the state", low=0.5),
        Rule("lag_error_frames", "The state does not trail the action as in the recording", high=1),
        Rule("idle_stretch_s", "The arm stood still", high=0.25),
        Rule("idle_share", "The arm paused too often", high=0.1),
        Rule("pace_ratio", "The pace is unlike the recording's", low=0.5, high=1.6),
        Rule("tool_acceleration_m_s2", "The motion is jerky", high=6),
        Rule("start_error_rad", "The start is far from the recording's", high=0.5),
        Rule("props_out_of_view", "A prop starts or ends outside a fixed camera's picture", high=0),
        Rule("props_off_surface", "A prop starts or ends outside the surface's outline", high=0),
    ),
)
