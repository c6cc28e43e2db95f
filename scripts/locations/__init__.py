"""What scripts/build_locations.py fits, and on what."""
