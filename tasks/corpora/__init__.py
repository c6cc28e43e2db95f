"""Corpus formats. Each is one module here and one line in `formats.py`."""
