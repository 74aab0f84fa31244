"""Signals with their metadata: sampling rate, shaft speed, channels and source."""

from vibrolab.recordings._read import read
from vibrolab.recordings._recording import Life, Recording
from vibrolab.recordings._segments import Segments, segment

# isort: split
# For the other packages only: these are not in the manual, and may change.
from vibrolab.recordings._formats.raw_columns import MAX_BYTES as MAX_BYTES
from vibrolab.recordings._formats.raw_columns import UnusableFileError as UnusableFileError
from vibrolab.recordings._formats.raw_columns import check_size as check_size
from vibrolab.recordings._formats.text import open_text as open_text
from vibrolab.recordings._inference.channel_roles import is_pulse_train as is_pulse_train
from vibrolab.recordings._inference.channel_roles import split_unit as split_unit
from vibrolab.recordings._inference.header_metadata import parse_number as parse_number
from vibrolab.recordings._read import ReadOptions as ReadOptions
from vibrolab.recordings._read import Source as Source
from vibrolab.recordings._read import check_calibration as check_calibration
from vibrolab.recordings._read import get_recordings as get_recordings
from vibrolab.recordings._read import is_array as is_array
from vibrolab.recordings._read import is_path as is_path
from vibrolab.recordings._read import make_channel_keys as make_channel_keys
from vibrolab.recordings._read import read_channels as read_channels
from vibrolab.recordings._read import select_vibration_channels as select_vibration_channels
from vibrolab.recordings._recording import is_dataframe as is_dataframe

__all__ = ["Life", "Recording", "Segments", "read", "segment"]
