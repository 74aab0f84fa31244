"""Rotor balancing."""
