"""Testing the bearing at each speed that remains possible, and choosing between the results."""

from math import inf

from vibrolab.condition._core.batch import map_in_threads
from vibrolab.condition._core.findings import Code, Finding
from vibrolab.condition._diagnosis.bearing.decision import (
    ChannelCase,
    Diagnosis,
    diagnose_bearing,
    withdraw_verdict,
)

_EXPECTED_SIDEBANDS = {"inner": 2, "ball": 2}  # of six; with fewer, the part is in doubt


def select_strongest(diagnoses: list[Diagnosis]) -> Diagnosis:
    """Return the strongest diagnosis. A channel that could not be analysed overrides no other."""
    return max(diagnoses, key=lambda diagnosis: (diagnosis.is_analysed, diagnosis.weight))


def _diagnose_channels(cases: list[ChannelCase]) -> list[Diagnosis]:
    by_channel = {case.channel: case for case in cases}
    return map_in_threads(lambda channel: diagnose_bearing(by_channel[channel]), list(by_channel))


def _rank_fit(diagnosis: Diagnosis) -> float:
    """Return how well a fault's harmonics confirm the speed. Sidebands measure it a second time."""
    best = diagnosis.evidence[0] if diagnosis.evidence else None
    if not best or best.sign != "lines" or best.strength < 1:
        return -inf
    return len(best.sidebands) - _EXPECTED_SIDEBANDS.get(best.part, 0)


def diagnose_at_speeds(cases: list[list[ChannelCase]]) -> tuple[int, list[Diagnosis]]:
    """Return the index of the speed to report, and each channel's diagnosis at that speed.

    ``cases`` has every channel for each speed, the most probable speed first. A later speed is
    chosen only if a fault's harmonics fit it better. No channel is cleared while any speed shows
    evidence of a fault in it.
    """
    results = list(map(_diagnose_channels, cases))
    strongest = list(map(select_strongest, results))
    ranks = list(map(_rank_fit, strongest))
    index = ranks.index(max(ranks))
    if strongest[index].is_named:  # the same fault at a measured speed confirms that speed
        agreeing = [i for i, other in enumerate(strongest) if other.fault == strongest[index].fault]
        index = next((i for i in agreeing if cases[i][0].speed.is_measured), index)
    chosen = list(results[index])
    for speed_cases, diagnoses in zip(cases, results, strict=True):
        for i, (case, other) in enumerate(zip(speed_cases, diagnoses, strict=True)):
            strength = other.evidence[0].strength if other.evidence else 0
            part = other.evidence[0].part if strength >= 1 else other.suspected
            if part and chosen[i].fault == "none":
                finding = Finding(Code.SPEEDS_DISAGREE, rpm=case.speed.rpm, part=part)
                chosen[i] = withdraw_verdict(chosen[i], finding)
    return index, chosen
