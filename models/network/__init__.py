"""Cardoso et al.'s networks."""
