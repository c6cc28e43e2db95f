"""How toponyms combine into a location, and which location a document is about.

prose:    answers -> joint -> parser -> spots -> site -> focus
strings:  name matches -> readings -> geocoder -> spots

scripts/build_locations.py fits every weight.
"""
