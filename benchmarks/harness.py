"""Timing one case. Our function and its peers alternate in one process, under the same load."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

COLUMNS = {
    "What": "---",
    "Usual input": "---",
    "Time": "--:",
    "MB": "--:",
    "Speed-up": "--:",
    "10× time": "--:",
    "10× MB": "--:",
    "10× speed-up": "--:",
    "Fastest peer": "---",
}
REPEAT_BUDGET_S = 0.3  # the time to spend on repeating a call
SLOW_CALL_S = 2  # a call that takes this long is not repeated


@dataclass
class Case:
    name: str
    size: str
    function: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    max_threads: int | None = None  # for BLAS and OpenMP; None is unlimited

    def measure(self):
        """Return our time in s, our peak memory in MB, and each peer's time in s."""
        with threadpool_limits(self.max_threads):
            self.function()  # warm-up: compiles, and fills the caches
            peak_mb = measure_peak_mb(self.function)
            time_s, *peer_times_s = measure_best_times([self.function, *self.peers.values()])
        return time_s, peak_mb, dict(zip(self.peers, peer_times_s, strict=True))


class SelfTimedCase(Case):
    """Work outside this process: ``function`` itself returns its time in s and memory in MB."""

    def measure(self):
        return *self.function(), {}


def make_case(size, function, *arguments, peers=None, note="", **options):
    """A case named after its function."""
    call = partial(function, *arguments, **options)
    return Case(f"`{function.__name__}`{note}", size, call, peers or {})


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def time_call(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure_best_times(calls):
    """Each call's minimum time in s, over three rounds in which the calls alternate."""
    all_times = [[] for _ in calls]
    for _ in range(3):
        for call, times in zip(calls, all_times, strict=True):
            elapsed_s = 0
            while elapsed_s < REPEAT_BUDGET_S / 3 and min(times, default=0) < SLOW_CALL_S:
                times.append(time_call(call))
                elapsed_s += times[-1]
    return [min(times) for times in all_times]


def measure_peak_mb(call):
    """The peak memory that one call allocates, in MB, excluding its inputs."""
    tracemalloc.start()
    call()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes / 1e6


def format_duration(time_s):
    for unit_s, unit in (1, "s"), (1e-3, "ms"):
        if time_s >= unit_s * 0.9995:  # it rounds to at least 1, at three significant digits
            return f"{time_s / unit_s:.3g} {unit}"
    return f"{time_s / 1e-6:.3g} µs"


def measure_row(base_case, large_case):
    """Measure both cases, and return a cell for each of ``COLUMNS``. ``large_case`` may be None."""
    cells = [base_case.name, base_case.size]
    fastest_peers = []
    for case in base_case, large_case:
        if case is None:
            cells += ["", "", ""]
            continue
        time_s, peak_mb, peer_times = case.measure()
        fastest_peers += sorted(peer_times, key=peer_times.get)[:1]
        speedup = f"{min(peer_times.values()) / time_s:,.1f}×" if peer_times else ""
        memory = "" if peak_mb is None else format(peak_mb, ",.2f" if peak_mb < 10 else ",.0f")
        cells += [format_duration(time_s), memory, speedup]
    return [*cells, "; ".join(dict.fromkeys(fastest_peers))]
