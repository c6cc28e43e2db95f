"""Tell where on Earth each place name in a text is."""
