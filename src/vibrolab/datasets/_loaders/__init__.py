"""One module for each public data set, beside its catalog."""
