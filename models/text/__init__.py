"""Tokens, languages, and what is written as numbers."""
