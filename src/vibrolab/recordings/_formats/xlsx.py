"""Excel workbooks."""

import io
from dataclasses import replace
from pathlib import Path

from vibrolab.recordings._formats import raw_columns
from vibrolab.recordings._formats.raw_columns import Column, UnusableFileError, import_optional


def read_xlsx(path: Path) -> list[Column]:
    """Read every sheet. Each is converted to text, so that the text reader detects its headers."""
    from vibrolab.recordings._formats.text import read_table

    raw_columns.check_zip_size(path)
    sheets = {}
    last_error = UnusableFileError("it is empty")
    with path.open("rb") as file:
        workbook = import_optional("python_calamine").CalamineWorkbook.from_filelike(file)
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False)
        lines = ("\t".join(" ".join(str(cell).split()) for cell in row) + "\t" for row in rows)
        try:
            columns = read_table(io.StringIO("\n".join(lines)))
        except ValueError as error:  # the sheet is empty, or contains only text
            last_error = UnusableFileError(f"sheet {name}: {error}")
        else:
            if max(len(column.values) for column in columns) >= raw_columns.MIN_SAMPLES:
                sheets[name] = columns
    if not sheets:
        raise last_error
    return [
        replace(column, name=f"{name}/{column.name}", group=name) if len(sheets) > 1 else column
        for name, columns in sheets.items()
        for column in columns
    ]
