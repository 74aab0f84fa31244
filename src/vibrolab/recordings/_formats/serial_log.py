"""Text whose values are embedded in repeated templates, such as "12:00:01.250 -> X: 0.1 Y: 0.2"."""

import io
import re
from collections import Counter
from dataclasses import replace
from typing import TextIO

from vibrolab.recordings._formats.raw_columns import Column
from vibrolab.recordings._formats.text import read_table
from vibrolab.recordings._formats.text_headers import is_unit

type Template = tuple[str, ...]  # the text before, between and after a line's values

_SAMPLE_CHARS = 2**16  # more than any preamble
_N_SAMPLE_LINES = 50  # from the end of those characters
_MIN_REPEATS = 4  # of a template in those lines; also the minimum of distinct embedded values
_TIMESTAMP = r"(?:\d+[-./]\d+[-./]\d+[T ])?\d\d?:\d\d:\d\d(?:[.:]\d+|,\d{3} )?(?:[-+]\d\d:\d\d)?"
_VALUE = re.compile(
    rf"(?<![\w.^-])({_TIMESTAMP}|[-+−]?(?:\d*\.?\d+(?:e[-+]?\d+)?|nan|inf\b))", re.I
)
_EMBEDDED_VALUE = re.compile(
    r"""(?:[^\W\d]\d*[\])"']? *[:=]|[>(\[\]{]|b')\s*[-+]?\d[\d.,]*+(?!:)"""  # "X: 1", "-> 1", "(1"
    r"|^(?:[^,;]|,\d{3} )*[^\s,;]\s+-?\d+(?:\.\d+, ?-?\d+\.|, ?-?\d+, ?-?)\d"  # "DATA 1,2,3"
    r"|^(?=[^,]*+,[^,]*+,)[^;]*+;\s*$"  # "1,2,3;"
)
_DECIMAL_COMMAS = re.compile(r"(?<![\d,.])\d+,\d+[^\d,.]+\d+,\d+(?![\d,.])")


def _split_line(line: str, has_decimal_commas: bool) -> tuple[Template, list[str]]:
    """Return the template and the values of ``line``."""
    parts = _VALUE.split(re.sub(r"(?<=\d),(?=\d)", ".", line) if has_decimal_commas else line)
    return tuple(map(str.strip, parts[::2])), parts[1::2]


def _parse_labels(template: Template) -> list[tuple[str, str]]:
    """Return each value's name and unit, from the text before it and after it.

    In "Accel X: 0.1, Y: 0.2 g", the name "Accel" and the unit apply to both values.
    """
    words = [re.split(r"[\s,;|](?!\s*[:=])", text)[0] for text in template[1:]]
    units = [word if is_unit(word) else "" for word in words]
    labels = []
    stem = ""
    for text, previous_unit, unit in zip(template, ["", *units], units, strict=False):
        name = " ".join(re.findall(r"\w+|\([^()]+\)", text.removeprefix(previous_unit)))
        if name.lower() in ("", "y", "z"):
            name = f"{stem}{name}".strip()
        stem = name.rstrip("xyzXYZ")
        labels.append((name, unit))
    shared_units = {name.rstrip("xyzXYZ"): unit for name, unit in labels if unit}
    return [(name, unit or shared_units.get(name.rstrip("xyzXYZ"), "")) for name, unit in labels]


def _extract_table(
    stream: TextIO, template: Template, templates: list[Template], has_decimal_commas: bool
) -> TextIO:
    """Convert the lines of one of the ``templates`` to a table. Line numbers are preserved."""
    stream.seek(0)
    table = io.StringIO()
    for line in stream:
        other, values = _split_line(line, has_decimal_commas)
        if other in templates:
            text = "\t".join(values) if other == template else ""
        elif len(values) > 1 and other[1:] == template[-len(values) :]:
            text = "\t".join(
                values[1:]
            )  # the line's start is missing, so the first value may be cut
        else:  # a header or a message; its timestamp becomes a blank cell
            text = re.sub(rf"^\W*{_TIMESTAMP}[\s\]>:-]*|[,;|]", "\t", line.strip())
        table.write(text + "\n" * line.endswith("\n"))
    table.seek(0)
    return table


def read_serial_log(stream: TextIO) -> list[Column]:
    """Read the values of each template. Return no columns if the text is a delimited table."""
    sample = stream.read(_SAMPLE_CHARS).split("\n")[-_N_SAMPLE_LINES - 1 : -1]
    stream.seek(0)
    embedded = [match[0] for match in map(_EMBEDDED_VALUE.search, sample) if match]
    if 2 * len(embedded) <= sum(map(bool, sample)) or len(set(embedded)) < _MIN_REPEATS:
        return []
    has_decimal_commas = any(map(_DECIMAL_COMMAS.search, sample[-_MIN_REPEATS:]))
    counts = Counter(_split_line(line, has_decimal_commas)[0] for line in sample)
    templates = sorted(template for template, count in counts.items() if count >= _MIN_REPEATS)
    labels = {template: _parse_labels(template) for template in templates if len(template) > 1}
    names = {name for pairs in labels.values() for name, _ in pairs if name}
    if len(labels) > max(1, len(names)):  # only punctuation differs, as in "0.5" and "(0.5)"
        return []
    columns = []
    for template, pairs in labels.items():
        table = read_table(_extract_table(stream, template, templates, has_decimal_commas))
        for column, (label, unit) in zip(table, pairs, strict=False):
            name = label if len(names) > 1 else column.name  # one label is a prefix, not a name
            columns.append(
                replace(column, name=name, unit=column.unit or unit, group=str(template))
            )
    return columns
