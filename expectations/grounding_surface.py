"""There must be room to lay scenes out."""

from datafarm.expectations.suite import Rule, Suite

MEND = "Clear the work area and record again, or set surface_outline."

SUITE = Suite(rules=(Rule("surface_area_m2", "Too little clear surface is seen", low=0.02, mend=MEND),))
