from ._evidence import confusion, course, evidence, overview
from ._explore import Explorer, explore
from ._figure import cloud, figure
from ._media import bearing_drawing, diagram, listen
from ._notebook import plus_minus, provenance, say, show, table, upload
from ._panel import Panel
from ._rotors import bode, orbit, polar
from ._signals import health, kurtogram, lines, waveform
from ._theme import BLUE, GREEN, GREY, ORANGE, PALETTE, PURPLE, RED, SKY
from ._trends import stages

# isort: split
# For the other packages only: these are not in the manual, and may change.
from ._notebook import render_table_html as render_table_html
from ._state import FIGURE_MIME_TYPE as FIGURE_MIME_TYPE
from ._state import PLOTLY_MIME_TYPE as PLOTLY_MIME_TYPE
from ._state import SITE_BUILD_ENV_VAR as SITE_BUILD_ENV_VAR
from ._state import read_asset as read_asset
from ._state import serialize_figure as serialize_figure
from ._theme import YELLOW as YELLOW
from ._theme import get_class_color as get_class_color
from ._trends import make_time_axis as make_time_axis

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "PALETTE",
    "PURPLE",
    "RED",
    "SKY",
    "Explorer",
    "Panel",
    "bearing_drawing",
    "bode",
    "cloud",
    "confusion",
    "course",
    "diagram",
    "evidence",
    "explore",
    "figure",
    "health",
    "kurtogram",
    "lines",
    "listen",
    "orbit",
    "overview",
    "plus_minus",
    "polar",
    "provenance",
    "say",
    "show",
    "stages",
    "table",
    "upload",
    "waveform",
]
