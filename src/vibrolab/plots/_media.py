"""Audio players, an animated bearing and flow diagrams."""

import base64
import html
import io

import numpy as np
from numpy.typing import ArrayLike
from scipy.io import wavfile

from vibrolab._arrays import as_signal, check_choice, safe_divide
from vibrolab.plots._notebook import display_bundle
from vibrolab.plots._theme import BLUE, GREY, ORANGE, RED
from vibrolab.signal import fault_orders

_MAX_CREST_FACTOR = 20  # enough headroom for the impacts of a slow, damaged bearing

# The drawing has the proportions of a 6205 bearing.
_BALL_COUNT = 9
_BALL_RADIUS_PX = 20
_PITCH_RADIUS_PX = 98
_SHAFT_PERIOD_S = 8.0
_DEFECT_LOCATIONS = {"outer": "the outer race", "inner": "the inner race", "ball": "one ball"}


def listen(x: ArrayLike, fs: float, label: str) -> None:
    """Display an audio player for a signal. All clips are normalised to the same RMS.

    A signal with a crest factor above 20 is attenuated further, to avoid clipping.

    Examples
    --------
    >>> listen(np.sin(np.arange(8000)), 8000, "A tone")
    A tone (audio)
    """
    signal = as_signal(x)
    wav_buffer = io.BytesIO()
    centered = signal - signal.mean()
    normalized = safe_divide(centered, max(_MAX_CREST_FACTOR * centered.std(), abs(centered).max()))
    wavfile.write(wav_buffer, round(fs), (32767 * normalized).astype(np.int16))
    url = f"data:audio/wav;base64,{base64.b64encode(wav_buffer.getvalue()).decode()}"
    text = html.escape(label)
    player = f'<audio controls src="{url}" aria-label="{text}" style="display: block"></audio>'
    display_bundle({"text/html": f"<p>{text}{player}</p>"}, f"{label} (audio)")


def _animate_rotation(svg: str, order: float, x_offset: float = 0) -> str:
    """Rotate ``svg`` about ``(x_offset, 0)`` at ``order`` revolutions per shaft revolution."""
    direction = "reverse" if order < 0 else "normal"
    style = f"animation: vl-spin {_SHAFT_PERIOD_S / abs(order):.4f}s linear infinite {direction}"
    group = f'<g class="vl-moving" style="{style}">{svg}</g>'
    return f'<g transform="translate({x_offset})">{group}</g>'


def _draw_callout(text: str, radius: float, angle_deg: float) -> str:
    """Return the SVG of a label on the right, with a leader line to a point in polar form."""
    x = radius * np.cos(np.radians(angle_deg))
    y = radius * np.sin(np.radians(angle_deg))
    return (
        f'<path d="M{x:.0f} {y:.0f}H148" stroke="currentColor"/>'
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="2.5" fill="currentColor"/>'
        f'<text x="152" y="{y + 5:.0f}" font-size="16" fill="currentColor">{text}</text>'
    )


def _draw_ring(radius: float, color: str, width: float) -> str:
    return f'<circle r="{radius}" fill="none" stroke="{color}" stroke-width="{width}"/>'


def bearing_drawing(fault: str = "outer") -> None:
    """Animate a bearing with a defect in its "outer" race, "inner" race or a "ball".

    The parts rotate slowly, at their true speed ratios. The reader can pause the animation, and it
    is disabled if the browser requests reduced motion.

    Examples
    --------
    >>> bearing_drawing("inner")
    A rotating ball bearing with a defect in the inner race.
    """
    orders = fault_orders(_BALL_COUNT, _BALL_RADIUS_PX, _PITCH_RADIUS_PX)
    location = _DEFECT_LOCATIONS[check_choice(fault, "fault", _DEFECT_LOCATIONS)]
    description = f"A rotating ball bearing with a defect in {location}."
    inner_radius = _PITCH_RADIUS_PX - _BALL_RADIUS_PX
    outer_radius = _PITCH_RADIUS_PX + _BALL_RADIUS_PX

    def draw_defect(part: str, radius: float) -> str:
        return f'<circle cy="{radius}" r="5" fill="{RED}"/>' if part == fault else ""

    ball = f'<circle r="{_BALL_RADIUS_PX}" fill="{ORANGE}"/><path d="M-12 0H12" stroke="#222"/>'
    cage = _draw_ring(_PITCH_RADIUS_PX, GREY, 3)
    for index in range(_BALL_COUNT):
        defect = draw_defect("ball", _BALL_RADIUS_PX - 3) if index == 0 else ""
        rotating_ball = _animate_rotation(ball + defect, -orders.ball / 2, _PITCH_RADIUS_PX)
        cage += f'<g transform="rotate({360 * index / _BALL_COUNT})">{rotating_ball}</g>'
    shaft = _draw_ring(inner_radius - 10, BLUE, 20)
    shaft += f'<path d="M0 0H{inner_radius - 20}" stroke="{BLUE}" stroke-width="4"/>'
    svg = _draw_ring(outer_radius + 10, GREY, 20) + _animate_rotation(cage, orders.cage)
    svg += _animate_rotation(shaft + draw_defect("inner", inner_radius), 1)
    svg += draw_defect("outer", outer_radius) + _draw_callout("outer race", outer_radius + 10, -50)
    svg += _draw_callout("cage", _PITCH_RADIUS_PX, -25)
    svg += _draw_callout("balls", _PITCH_RADIUS_PX + _BALL_RADIUS_PX / 2, 0)
    svg += _draw_callout("inner race", inner_radius - 10, 50)
    style = (
        "@keyframes vl-spin { to { transform: rotate(360deg) } } "
        ".vl-drawing:has(:checked) .vl-moving { animation-play-state: paused !important } "
        "@media (prefers-reduced-motion) { .vl-moving { animation: none !important } }"
    )
    markup = (
        f'<div class="vl-drawing" style="text-align: center"><style>{style}</style>'
        '<svg viewBox="-145 -145 390 290" width="350" style="max-width: 100%" role="img" '
        f'aria-label="{description}">{svg}</svg>'
        '<br><label><input type="checkbox"> Pause</label></div>'
    )
    display_bundle({"text/html": markup}, description)


def diagram(steps: dict[str, str], caption: str) -> None:
    """Display a flow diagram with one box for each step's name and description.

    Examples
    --------
    >>> diagram({"Filter": "Keep one band", "Envelope": "Demodulate it"}, "Two steps.")
    Filter > Envelope. Two steps.
    """
    box_style = f"border: 2px solid {BLUE}; border-radius: 8px; padding: 0.4em 0.8em; margin: 0"
    boxes = [
        f'<div style="{box_style}"><b>{html.escape(name)}</b><br>{html.escape(description)}</div>'
        for name, description in steps.items()
    ]
    arrow = '<div aria-hidden="true" style="line-height: 1.2">&darr;</div>'
    markup = (
        f'<figure style="max-width: 34em; margin: auto; text-align: center">{arrow.join(boxes)}'
        f"<figcaption><i>{html.escape(caption)}</i></figcaption></figure>"
    )
    display_bundle({"text/html": markup}, f"{' > '.join(steps)}. {caption}")
