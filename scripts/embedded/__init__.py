"""One module for each public source of the embedded gazetteer."""
