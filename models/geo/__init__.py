"""The grid, distances on the Earth, and surfaces laid on it."""
