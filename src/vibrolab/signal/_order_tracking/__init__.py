"""Shaft angle with or without a tachometer, and resampling by it."""
