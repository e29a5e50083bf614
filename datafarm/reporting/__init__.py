"""What a workspace holds, as a summary and as a page."""
