"""Datasets on their way out of a workspace: to another folder, or to the Hub."""
