"""Inference of what a file does not declare: which columns are signals, and how they are timed."""
