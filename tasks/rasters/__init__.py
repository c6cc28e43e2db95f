"""Find, open and sample the files of rasters/."""
