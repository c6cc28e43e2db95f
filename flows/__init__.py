"""Which steps run, and in what order."""
