"""Places, their names, and how a written name is matched to them."""
