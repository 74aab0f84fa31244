from ._read import read
from ._recording import Life, Recording
from ._segments import Segments, segment

# isort: split
# For the other packages only: these are not in the manual, and may change.
from ._formats.raw_columns import MAX_BYTES as MAX_BYTES
from ._formats.raw_columns import UnusableFileError as UnusableFileError
from ._formats.raw_columns import check_size as check_size
from ._formats.text import open_text as open_text
from ._inference.channel_roles import is_pulse_train as is_pulse_train
from ._inference.channel_roles import split_unit as split_unit
from ._inference.header_metadata import parse_number as parse_number
from ._inference.signals import find_channel_number as find_channel_number
from ._read import ReadOptions as ReadOptions
from ._read import Source as Source
from ._read import check_calibration as check_calibration
from ._read import get_recordings as get_recordings
from ._read import is_array as is_array
from ._read import is_path as is_path
from ._read import make_channel_keys as make_channel_keys
from ._read import read_channels as read_channels
from ._read import select_vibration_channels as select_vibration_channels
from ._recording import is_dataframe as is_dataframe

__all__ = ["Life", "Recording", "Segments", "read", "segment"]
