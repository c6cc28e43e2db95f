"""The release, which the full and the light distribution share."""

VERSION = "0.3.0"
