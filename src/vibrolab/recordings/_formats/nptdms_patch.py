"""The only code that depends on npTDMS's private attributes.

A TDMS file may change a channel's properties in any segment, but npTDMS keeps only the last value
of each. To get all the values, this module wraps ``TdmsReader._read_segment_metadata`` on one
reader instance. It also reads ``TdmsReader._segments``. ``tests/recordings/test_nptdms_patch.py``
fails if a release of npTDMS changes either.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

from vibrolab.recordings._formats.raw_columns import import_optional

type PropertyHistory = dict[int, dict[str, Any]]  # sample index: the properties from there onwards


def read_property_histories(path: Path) -> tuple[dict[str, PropertyHistory], int]:
    """Return each TDMS object's timing and unit history, and the last segment's byte offset."""
    histories: dict[str, PropertyHistory] = defaultdict(dict)
    current: dict[str, dict[str, Any]] = defaultdict(dict)
    reader = import_optional("nptdms.reader").TdmsReader(str(path))
    original_method = reader._read_segment_metadata

    def read_and_record_metadata(*args: Any) -> Any:
        segment, properties = original_method(*args)
        for name, pairs in (properties or {}).items():
            updates = {
                key: value.as_datetime64() if hasattr(value, "as_datetime64") else value
                for key, value in pairs
                if key.startswith(("wf_", "unit_", "NI_Unit")) and key != "wf_samples"
            }
            if not updates.items() <= current[name].items():
                metadata = reader.object_metadata.get(name)  # covers only the earlier segments
                sample_index = metadata.num_values if metadata and histories[name] else 0
                histories[name][sample_index] = current[name] = current[name] | updates
        return segment, properties

    reader._read_segment_metadata = read_and_record_metadata
    try:
        reader.read_metadata()
    finally:
        reader.close()
    return histories, reader._segments[-1].position
