"""A recipe may be farmed on a rig if its judge tells success from failure, and its expert nearly always succeeds."""

from datafarm.expectations.suite import Rule, Suite

CHECK_RIG = "Check the sizes and the surface in the rig's guesses, and override any that are wrong."

SUITE = Suite(
    rules=(
        Rule("asset_failures", "A prop is not physically sound", high=0, mend=CHECK_RIG),
        Rule("skill_failures", "A skill does not work on this rig", high=0, mend=CHECK_RIG),
        Rule("goal_state_checks", "The judge was shown no goal state", low=1, mend="Add one to scene.py."),
        Rule("near_miss_checks", "The judge was shown no near miss", low=1, mend="Add one to scene.py."),
        Rule("sabotage_checks", "The expert never succeeded, so there was no run to sabotage", low=2),
        Rule("goal_state_failures", "The judge rejects a goal state", high=0, mend=f"Mend judge.py. {CHECK_RIG}"),
        Rule("near_miss_failures", "The judge accepts a near miss", high=0, mend="Make judge.py stricter."),
        Rule("sabotage_failures", "The judge accepts a sabotaged run", high=0, mend="Make judge.py stricter."),
        Rule("trials", "The expert was tried too few times", low=100),
        Rule("lower_bound", "The expert fails too often", low=0.8, mend=f"Mend expert.py. {CHECK_RIG}"),
        Rule(
            "coverage",
            "The layouts cover too little of the workspace",
            low=0.5,
            mend=f"Spread them in scene.py. {CHECK_RIG}",
        ),
    ),
)
