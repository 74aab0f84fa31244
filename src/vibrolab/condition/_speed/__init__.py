"""Shaft speed estimation, for a constant or a varying speed."""
