"""Builds the notebooks into a static site. The Sphinx extension is ``publishing.extension``."""
