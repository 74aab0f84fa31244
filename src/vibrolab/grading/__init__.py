"""Autograding of lab submissions with nbgrader. It requires the ``grading`` extra."""
