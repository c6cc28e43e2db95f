"""The science, on arrays and plain records."""
