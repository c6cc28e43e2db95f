"""Split corpora, and score answers against their gold."""
