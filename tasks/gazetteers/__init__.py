"""Readers for the files in a workspace's gazetteers/, and the step that indexes them."""
