"""The commands' self-contained HTML reports."""
