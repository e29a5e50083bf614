"""A path-traced stand-in for a real robot, which the product knows only through the recordings that it writes."""
