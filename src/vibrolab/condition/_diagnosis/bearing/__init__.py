"""Bearing diagnosis from envelope spectra."""
