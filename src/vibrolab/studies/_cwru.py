"""The CWRU data set as the published protocols use it."""

from dataclasses import replace

import pandas as pd

from vibrolab.datasets import cwru_catalog
from vibrolab.recordings import Recording

FS = 12000.0


def relabel_as_12_khz(recording: Recording) -> Recording:
    """Set ``fs`` to 12 kHz without resampling, as a paper does if it overlooks the sampling rate.

    Every frequency in the healthy record, sampled at 48 kHz, then appears four times too low.
    """
    return replace(recording, fs=FS)


def get_fault_catalog() -> pd.DataFrame:
    """The catalog's rows for 18 bearings at four loads: two ends, three parts and three sizes.

    An outer-race defect is at 6 o'clock, or at 3 o'clock if the load zone has no other record.
    """
    faults = cwru_catalog().query("in_book and diameter_in < 0.025 and position != '12:00'")
    faults = faults.sort_values("position").drop_duplicates(["bearing", "load_hp"], keep="last")
    return faults.sort_index()
