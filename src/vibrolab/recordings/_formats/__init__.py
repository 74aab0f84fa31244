"""A reader for each file format. Each returns a list of ``Column``; ``dispatch`` selects one."""
