"""Measurements for the gates, taken by code that produced nothing of what it measures."""
