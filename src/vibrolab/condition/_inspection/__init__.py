"""Channel statistics, and changes between recordings."""
