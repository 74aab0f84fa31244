"""Comparison of classifiers on labelled recordings."""
