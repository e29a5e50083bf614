"""Learns the looks of a rig from its recording, for the `photo` renderer."""
