"""The machine, the measurement, and the findings that every command shares."""
