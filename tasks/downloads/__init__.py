"""Download public data into a workspace."""
