"""The release, which the full and the light distribution share."""

VERSION = "0.2.0"
