"""Embed corpora, and train, save and apply networks."""
