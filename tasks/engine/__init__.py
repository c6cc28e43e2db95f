"""Steps, the cache of their outputs, locks and progress."""
