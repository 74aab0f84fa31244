"""The result table that every study returns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

type Row = tuple[str, object, object]  # the quantity, the published value or None, and our value


def summarize_runs(quantity: str, published: object, values: ArrayLike) -> list[Row]:
    """A row for the mean of ``values`` and, if there are several, one for their sample SD."""
    repeats = np.asarray(values, float)
    rows: list[Row] = [(quantity, published, repeats.mean())]
    if repeats.size > 1:
        rows.append((f"{quantity}, sd", None, repeats.std(ddof=1)))
    return rows


def build_table(rows: Iterable[Row], *, simulated: bool) -> pd.DataFrame:
    """Tabulate ``rows`` as built-in Python values, with a column that says real or simulated."""
    data = "simulated" if simulated else "real"
    cells = [[v.item() if isinstance(v, np.generic) else v for v in (*row, data)] for row in rows]
    return pd.DataFrame(cells, columns=["quantity", "paper", "ours", "data"], dtype=object)
