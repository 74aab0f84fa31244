"""Benchmarks against peer libraries. ``python -m benchmarks [WORD...]`` prints a table."""

from importlib import import_module

GROUPS = ["signals", "transformers", "estimators", "data", "figures", "commands", "explorers"]
GROUPS += ["chapters", "first_use", "grading"]


def generate_case_pairs(group_name):
    """Yield a group's scaled cases as (scale 1, scale 10), then its fixed ones as (case, None)."""
    group = import_module(f"benchmarks.{group_name}")
    if hasattr(group, "generate_scaled_cases"):
        yield from zip(group.generate_scaled_cases(1), group.generate_scaled_cases(10), strict=True)
    if hasattr(group, "generate_fixed_cases"):
        yield from ((case, None) for case in group.generate_fixed_cases())
