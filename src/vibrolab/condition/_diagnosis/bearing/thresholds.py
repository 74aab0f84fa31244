"""The thresholds of the bearing decision."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BearingThresholds:
    """The thresholds, which are the same for every machine. Depths are modulation depths.

    The first eight were fitted to the CWRU, HIT-SM, MFPT and SpectraQuest recordings.
    ``docs/results.md`` gives their score on a held-out rig.
    """

    raw_depth: float = 0.45  # counts as damage; two beating tones can be nearly as deep
    prewhitened_depth: float = 0.17  # the same after pre-whitening; healthy races stay below it
    outer_depth_factor: float = 1.6  # times that: balls load a healthy outer race at BPFO too
    min_contrast: float = 1.35  # with less contrast, twice the depth is required
    cage_modulation_depth: float = 0.4  # at the cage frequency, counts as a damaged ball
    haystack_ratio: float = 1.2  # power around the ball frequency, over that beside it
    subharmonic_ratio: float = 0.8  # of the harmonics' depth, for peaks between them to count
    carrier_ratio: float = 0.6  # minimum depth of the first harmonic, over any peak near it

    min_checked_strength: float = 0.5  # weaker evidence is not checked for interference
    min_weak_strength: float = 0.75  # from here to 1, the verdict is inconclusive
    min_two_race_strength: float = 1.5  # to name a part while another race has peaks too
    shallow_depth_fraction: float = 0.25  # of those depths; from here, a race is not cleared
    max_kurtosis: float = 4.5  # Gaussian noise has 3, and tones less
    max_clipped_fraction: float = 0.01  # a fault's impacts are the top few percent of the samples
    min_fault_order: float = 2  # no race or ball frequency is lower
    min_sharp_harmonics: int = 3  # a smeared tone may leave one or two peaks, but no series
    max_smear_variation: float = 0.1  # speed variation up to which a smeared tone can be a peak


DEFAULT_THRESHOLDS = BearingThresholds()
