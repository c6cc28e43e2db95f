"""Measure and machine-annotate unlabelled text."""
