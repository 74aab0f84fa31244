import sys

from benchmarks import GROUPS, generate_case_pairs
from benchmarks.harness import COLUMNS, measure_row


def print_row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


groups = [*GROUPS, "examples"]
filters = {argument.lower() for argument in sys.argv[1:]}
name_filters = filters - set(groups)
print_row(COLUMNS)
print_row(COLUMNS.values())
for group in [group for group in groups if group in filters] or groups:
    for base_case, large_case in generate_case_pairs(group):
        if not name_filters or any(text in base_case.name.lower() for text in name_filters):
            print_row(measure_row(base_case, large_case))
