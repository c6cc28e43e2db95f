"""Find the toponyms of unmarked texts."""
