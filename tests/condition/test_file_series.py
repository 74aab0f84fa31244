import gzip
import tempfile
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from helpers import make_noise
from hypothesis import given
from hypothesis import strategies as st

from vibrolab.condition import monitor
from vibrolab.condition._core.file_series import group_files, list_files, sort_by_time

DAYS = [datetime(2025, 11, 20, 9, 30) + timedelta(hours=17 * i) for i in range(80)]
DATES = [f"2026-03-{day:02}" for day in range(1, 9)]


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%dT%H-%M-%S", "%Y%m%d_%H%M", "%Y.%m.%d.%H.%M.%S", "%m-%d-%Y %H%M"],
        *["%d.%m.%Y_%H.%M", "%d%m%Y%H%M", "%m-%d-%y %H.%M", "%d%b%Y_%Hh%M"],
        *["%B %d, %Y at %I.%M %p", "%-d-%-m-%Y_%-H-%M"],
    ],
)
def test_sort_by_time_parses_file_names(spelling):
    names = [f"pump 7_{day:{spelling}}.csv" for day in DAYS]
    trend = sort_by_time(sorted(names))
    assert (trend.names, [trend.times[name] for name in names]) == (names, DAYS)


def test_sort_by_time_rejects_ambiguous_dates():
    names = ["01-02-2026", "02-01-2026", "03-01-2026"]
    with pytest.raises(ValueError, match=r"Day and month are ambiguous.*--dates"):
        sort_by_time(names)
    assert sort_by_time(names, dates="dmy").names == [*names[1:], names[0]]
    same_order = sort_by_time(names[1:])
    assert (same_order.names, same_order.times) == (names[1:], {})
    assert "ambiguous" in same_order.note


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H%M%S%z", "%Y-%m-%dT%H:%M%:z", "%Y%m%d_%H%M%S%z"])
@pytest.mark.parametrize("hours", [2, -4])
def test_sort_by_time_applies_utc_offsets(spelling, hours):
    moments = [datetime(2026, 10, 25, tzinfo=UTC) + timedelta(minutes=20 * i) for i in range(6)]
    zones = [timezone(timedelta(hours=hours - i // 3)) for i in range(6)]
    names = [
        f"{moment.astimezone(zone):{spelling}}.csv"
        for moment, zone in zip(moments, zones, strict=False)
    ]
    series = sort_by_time(sorted(names))
    assert [series.times[name].replace(tzinfo=UTC) for name in series.names] == moments
    assert series.names == names


@pytest.mark.parametrize(
    "names",
    [
        [f"{i:03}_{date}.csv" for i, date in enumerate(DATES[4:] + DATES[:4])],
        [f"{date}_of_{other}.csv" for date, other in zip(DATES, DATES[::-1], strict=False)],
    ],
)
def test_sort_by_time_names_a_conflict(names):
    with pytest.raises(ValueError, match=r"order is ambiguous: .*2026-03.* follows .*--dates"):
        sort_by_time(names)
    assert "2026-03-01" in sort_by_time(names, dates="ymd").names[0][:14]


def list_series(names):
    series, unplaced = group_files(dict.fromkeys(names, 1000), 1, None, is_one_machine=True)
    return {label: sort_by_time(members).names for label, members in series.items()}, unplaced


@pytest.mark.parametrize(
    "names",
    [
        ["run9.csv", "run10.csv", "run100101.csv"],
        ["a.csv", "B.csv", "c.csv"],
        ["day1_1.csv", "day1_2.csv", "day2_1.csv", "day2_2.csv"],
        ["acc_1.csv", "acc_2.CSV", "acc_3.csv.gz", "ALARM_acc_4.csv", "acc_5.wav"],
        ["feb_2026.csv", "March_2026.csv", "apr_2026.csv"],
        ["2026-03-01_0059.csv", "2026-03-01_0060.csv", "2026-03-02_0061.csv"],
        [f"{date}_run{i}.csv" for date in DATES for i in (1, 2)],
        [f"{date}_{900 + 600 * (i % 2)}rpm.csv" for i, date in enumerate(DATES)],
        [f"{day:%a %d %b %Y %I.%M %p}.csv" for day in DAYS],
        [f"{'old' if date < DATES[4] else 'new'}_{date}.csv" for date in DATES],
        [
            f"x_{date}{'_ALARM' * (i in (2, 5))}.csv"
            for i, date in enumerate([*DATES, "2026-04-01", "2026-04-02"])
        ],
        ["2026-03-01.csv", "2026-03-02.csv", "13 Mar 2026 after repair.csv"],
        [f"{hour}-30_{date}.csv" for date in DATES for hour in ("08", "16")],
        ["2026-03-01/pump.csv", "2026-03-02/pump.csv"],
    ],
    ids=lambda names: names[-1],
)
def test_group_files_keeps_one_series_whole(names):
    series, unplaced = list_series(names[::-1])
    assert (list(series.values()), unplaced) == ([names], [])


@pytest.mark.parametrize("n_dates", [1, 2, 8])
@pytest.mark.parametrize(
    ("template", "labels"),
    [
        ("{date}_{}.csv", ["DE", "NDE"]),
        ("{}_{date}.csv", ["pump1", "pump2"]),
        ("{date}_{}.csv", ["ch1", "ch2"]),
        ("{date}_{}.csv", ["1", "2"]),
    ],
)
def test_group_files_separates_points(template, labels, n_dates):
    expected = {key: [template.format(key, date=d) for d in DATES[:n_dates]] for key in labels}
    assert list_series([name for names in expected.values() for name in names]) == (expected, [])


@pytest.mark.parametrize("n_dates", [1, 3])
def test_group_files_leaves_out_undated_files(n_dates):
    names = [f"{date}.wav" for date in DATES[:n_dates]]
    extra = ["0-baseline.wav", "00-readme.txt", "notes.txt", "2026-04-01.jpg", "latest.wav"]
    series, unplaced = list_series(names + extra)
    assert (list(series.values()), unplaced) == ([names], ["latest.wav"])


def test_group_files_separates_points_that_were_measured_minutes_apart():
    assert list(list_series(["2026-03-01_0800_DE.csv", "2026-03-01_0805_NDE.csv"])[0]) == [
        "DE",
        "NDE",
    ]


def test_group_files_accepts_random_identifiers():
    names = [
        f"{date}_{np.random.default_rng(i).bytes(4).hex()}.csv" for i, date in enumerate(DATES)
    ]
    sizes = dict.fromkeys([*names, "latest.csv"], 1000)
    assert group_files(sizes, 5, None, is_one_machine=False) == ({"": names}, ["latest.csv"])


def format_name(stamp, layout, machine, index, minutes):
    moment = datetime(2025, 12, 25, tzinfo=UTC) + timedelta(days=index, minutes=minutes)
    text = f"{moment:{stamp}}" if "%" in stamp else stamp.format(index, int(moment.timestamp()))
    return layout.format(machine=machine, stamp=text)


STAMPS = ["{0}", "{0:03}", "{1}", "%Y-%m-%d", "%d.%m.%Y %H.%M", "%m-%d-%Y", "%Y%m%dT%H%M%S%z"]


@given(
    stamps=st.tuples(st.sampled_from(STAMPS), st.sampled_from([None] * 7 + STAMPS)),
    layout=st.sampled_from(["{machine}_{stamp}", "{stamp} {machine}", "log-{machine}-{stamp}"]),
    machines=st.sampled_from(
        [["pump"], ["p7"], ["p1", "p2", "p3"], ["fan_2", "fan_1"], ["DE", "NDE"], ["m", "m_b"]]
    ),
    rename=st.sampled_from(["{}", "{}_ALARM", "ALARM_{}", "{} (1)", "X{}"]),
    extension=st.sampled_from([".csv", ".CSV", ".csv.gz", ".txt", ".npy"]),
    first_changed=st.integers(3, 13),
    minutes=st.sampled_from([0, 5]),
    pattern=st.sampled_from([None, "*"]),
)
def test_failing_machine_is_never_normal(
    stamps, layout, machines, rename, extension, first_changed, minutes, pattern
):
    """The first machine fails at index 10, and its files change their names at any index."""
    with tempfile.TemporaryDirectory() as root:
        failing = []
        for (number, machine), index in ((m, i) for m in enumerate(machines) for i in range(14)):
            x = make_noise(300, seed=index) * (6 if not number and index >= 10 else 1)
            is_changed = not number and index >= first_changed
            stamp = (is_changed and stamps[1]) or stamps[0]
            stem = format_name(stamp, layout, machine, index, number * minutes)
            path = Path(root, rename.format(stem) + extension if is_changed else f"{stem}.csv")
            with (gzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
                (np.save if path.suffix == ".npy" else np.savetxt)(file, x)
            failing += [] if number else [path.name]
        try:
            watch = monitor(root, 6, pattern=pattern)
        except ValueError:
            # A single series whose names keep their form has no excuse.
            assert len(machines) > 1 or stamps[1] or rename in ("{} (1)", "X{}")
            return
    if not watch.failures:
        assert watch.history.stage[-1] == "stop"
        assert watch.files == [name for name in failing if name not in watch.ignored]
        assert not watch.ignored or stamps[1] or rename in ("{} (1)", "X{}")


@pytest.mark.parametrize(
    "names",
    [
        ["11-2026.csv", "12-2026.csv", "01-2027.csv"],
        ["week 51 2026.csv", "week 52 2026.csv", "week 1 2027.csv"],
        ["2026 Nov.csv", "2026 Dec.csv", "2027 Jan.csv"],
        ["january.csv", "february.csv", "march.csv"],
        ["Sep25.csv", "Oct04.csv", "Oct31.csv", "Nov09.csv"],
        ["03-01.csv", "03-10.csv"],
        ["251125.csv", "151225.csv", "020126.csv"],
        ["25_11_25.csv", "15_12_25.csv", "02_01_26.csv"],
        ["251125.csv", "251215.csv", "260102.csv"],
        [f"{number:06}.csv" for number in range(10101, 10113)],
        ["09-25.csv", "10-04.csv", "10-31.csv", "11-09.csv"],
    ],
    ids=lambda names: names[-1],
)
def test_group_files_orders_partial_dates(names):
    assert list(list_series(sorted(names))[0].values()) == [names]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Dec15.csv", "Dec24.csv", "Jan02.csv"], "add a 4-digit year"),
        (["12-15.csv", "12-24.csv", "01-02.csv"], "add a 4-digit year"),
        (["05-03.csv", "02-04.csv"], "give --dates"),
        (["25_09.csv", "04_10.csv"], "give --dates"),
        (["2096-03-01.csv", "2026-03-02.csv"], "2096-03-01.csv is dated .* in the future"),
    ],
)
def test_sort_by_time_rejects_a_doubtful_order(names, message):
    with pytest.raises(ValueError, match=message):
        sort_by_time(sorted(names))


def test_sort_by_time_applies_dates_to_names_without_years():
    names = ["25.09.csv", "04.10.csv", "31.10.csv", "09.11.csv"]
    assert sort_by_time(sorted(names), dates="dmy").names == names
    assert sort_by_time(sorted(names), dates="ymd").names == sorted(names)


@pytest.mark.parametrize("extension", [".CSV", ".csv.gz", ".wav"])
def test_list_files_rejects_newer_files_with_a_new_extension(tmp_path, extension):
    sizes = {f"{date}.csv": 100 for date in DATES[:3]}
    for name, size in (sizes | {f"{DATES[4]}.log": 5, f"{DATES[4]}.pdf": 100}).items():
        (tmp_path / name).write_bytes(bytes(size))
    assert list_files(tmp_path, "*.csv") == sizes
    (tmp_path / f"{DATES[3]}{extension}").write_bytes(bytes(100))
    with pytest.raises(ValueError, match=f"{DATES[3]}{extension} is newer"):
        list_files(tmp_path, "*.csv")
    (tmp_path / f"{DATES[0]}_fan{extension}").write_bytes(bytes(100))
    assert list_files(tmp_path, "*.csv") == sizes


def test_monitor_rejects_newer_files_in_a_subdirectory(tmp_path):
    (tmp_path / "moved").mkdir()
    for name in [f"moved/{DATES[0]}", *DATES[1:7]]:
        np.save(tmp_path / name, make_noise(300))
    assert monitor(tmp_path, 5).ignored == ["moved"]
    np.save(tmp_path / "moved" / DATES[7], make_noise(300))
    with pytest.raises(ValueError, match=f"{DATES[7]}.npy is newer"):
        monitor(tmp_path, 5)
    assert len(monitor(tmp_path, 5, pattern="*.npy").files) == 6
