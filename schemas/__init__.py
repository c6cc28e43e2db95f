"""Records, Arrow schemas, settings and errors."""
