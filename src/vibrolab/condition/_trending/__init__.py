"""Trends over many recordings: of one machine, or of a plant."""
