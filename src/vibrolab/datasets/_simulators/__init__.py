"""Physical models that generate synthetic recordings."""
