"""Steps: read files, call models, write files."""
