"""The patch of npTDMS's private API. A failure here after an upgrade means that the API changed."""

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from nptdms.reader import TdmsReader

from vibrolab.recordings._formats.nptdms_patch import read_property_histories


@pytest.fixture
def tdms_path(tmp_path):
    """Four segments of 10 samples. Only the third changes a timing property."""
    initial = {"wf_increment": 0.001, "unit_string": "g"}
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        for properties in initial, initial, {"wf_increment": 0.002}, {"wf_samples": 10, "id": 7}:
            writer.write_segment([ChannelObject("run", "acc", np.zeros(10), properties)])
    return tmp_path / "a.tdms"


def test_history_records_each_change_at_its_sample_index(tdms_path):
    histories, _ = read_property_histories(tdms_path)
    assert histories["/'run'/'acc'"] == {
        0: {"wf_increment": 0.001, "unit_string": "g"},
        20: {"wf_increment": 0.002, "unit_string": "g"},
    }


def test_last_segment_offset_points_to_last_lead_in(tdms_path):
    assert read_property_histories(tdms_path)[1] == tdms_path.read_bytes().rindex(b"TDSm")


def test_patch_does_not_affect_other_readers(tdms_path):
    original_method = TdmsReader._read_segment_metadata
    read_property_histories(tdms_path)
    assert TdmsReader._read_segment_metadata is original_method
    assert TdmsFile.read(tdms_path)["run"]["acc"].properties["wf_increment"] == 0.002
