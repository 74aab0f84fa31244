"""Fault diagnosis of the bearing, the rotor and the gear."""
