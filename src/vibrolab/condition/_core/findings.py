"""Findings: a code and its numbers. Decisions read the code; only ``str`` reads the message."""

from collections.abc import Iterable
from copy import copy
from enum import Enum, StrEnum, auto, unique
from typing import Self


class Status(StrEnum):
    """A machine's status, or a finding's level. From the least severe to the most, they are:

    ``ok`` (every check that applies has passed), ``not_judged`` (one could not be run), ``watch``,
    ``repair`` and ``stop``. A check that could not be run never hides what another one found.
    """

    OK = auto()
    NOT_JUDGED = auto()
    WATCH = auto()
    REPAIR = auto()
    STOP = auto()

    @property
    def rank(self) -> int:
        """A sort key that rises with the severity."""
        return list(Status).index(self)


@unique
class Code(Enum):
    """What a finding reports. Each value is the template of its message."""

    # Signal quality
    SILENCE = "silence: every sample is {value:g}"
    CLIPPING = "clipping: {count:,} samples ({fraction:.2%}) are at the minimum or the maximum"
    DROPOUT = "dropout: {count:,} samples repeat one value, first at {start_s:.4g} s"
    GAP = "gap: time jumps in {count} place(s), first after sample {index:,}"
    DUPLICATE = "duplicate: it is a copy of {channel}"
    NEVER_STEADY = "unsteady: the recording is all start-up or stop, with no steady segment"
    PARTLY_STEADY = (
        "unsteady: the recording contains {events}, or a similar change, so only the steady "
        "segment is analysed, from {start_s:.3g} to {end_s:.3g} s"
    )
    READER_WARNING = "{message}"

    # Severity
    VELOCITY = "Velocity: {velocity:.3g} mm/s RMS over {low_hz:.3g}-{high_hz:g} Hz."
    LARGEST_VELOCITY = (
        "Velocity, largest in {channel}: {velocity:.3g} mm/s RMS over {low_hz:.3g}-{high_hz:g} Hz."
    )
    VELOCITY_MISSING = "No velocity could be computed for {channels}, which may be worse."
    VELOCITY_IN_VOLTS = "No velocity: the samples are in volts. Give the sensor's --sensitivity."
    VELOCITY_NO_UNIT = "No velocity: the unit is not known. Give --unit or --sensitivity (volts)."
    VELOCITY_UNSTEADY = "No velocity: the recording has no steady segment."
    VELOCITY_DROPOUT = "No velocity and no zone: {fraction:.0%} of the samples are dropouts."
    VELOCITY_SILENT = "No velocity: the channel is silent."
    VELOCITY_NO_CHANNEL = "No velocity: no channel is identifiable as vibration. Give --channel."
    VELOCITY_ERROR = "No velocity. {message}"
    ZONE = "Zone {zone} ({low:g} to {high:g} mm/s, by {standard}): {meaning}."
    TOP_ZONE = "Zone {zone} (over {low:g} mm/s, by {standard}): {meaning}."
    ZONE_AT_LEAST = "It is in zone {zone} at least, by any limits that could apply."
    ZONE_POSSIBLE = "By the strictest limits that could apply, it would be in zone {zone}."
    ZONE_LOW_RATE = "No zone: the sampling rate is too low; the band needs {min_fs:g} Hz."
    ZONE_CLIPPED = "No zone: the signal is clipped, so its velocity is unreliable."
    ZONE_TOO_SLOW = "No zone: a machine below {limit:g} rpm is outside the standards' scope."
    ZONE_NO_RATING = "No zone: give the machine's --power and --support, or its --limits."
    ZONE_NO_PUMP_LIMITS = "No zone: give the pump's --power; above {limit:g} kW, its --limits."
    TRANSIENT = (
        "A transient of {velocity:.3g} mm/s, near {time_s:.3g} s, was omitted from the velocity."
    )
    STANDSTILL = "The velocity omits {fraction:.0%} of the time, when the machine was at rest."
    ACCELERATION = "Acceleration above {low_hz:g} Hz: {acceleration:.2g} g RMS."
    HIGH_ACCELERATION = (
        "Acceleration above {low_hz:g} Hz: {acceleration:.2g} g RMS, over the limit of {limit:g}."
    )
    NO_ACCELERATION = "It needs a unit of acceleration, and a rate of {min_fs:g} Hz or more."
    NO_SIGNAL = "No signal: the machine is off, or the sensor is disconnected."
    LOW_TONE = (
        "A tone of {velocity:.3g} mm/s, at {frequency_hz:.3g} Hz, is below the velocity's band."
    )
    NO_ROTATION = "The spectrum is only noise or hum: nothing shows that the machine is running."
    NOT_CHECKED = "Not checked: {check}. {reason}"

    # Speed
    SPEED_MEASURED = "Speed: {rpm:.0f} rpm, as measured (stated: {nominal})."
    SPEED_STEADY = "Speed: {rpm:.0f} rpm, {source}."
    SPEED_VARYING = (
        "Speed: {low:.0f} to {high:.0f} rpm, {source}. The signal was resampled by angle, and "
        "frequencies are given at the mean, {rpm:.0f} rpm."
    )
    SPEED_ASSUMED = "Speed: not found in the recording, so the stated {nominal} rpm is assumed."
    SPEED_UNCONFIRMED = "Nothing in the recording shows that the shaft turns at that speed."
    SPEED_EXACT = "Speed: {rpm:.0f} rpm, stated as exact."
    SPEED_OUT_OF_RANGE = (
        "Speed: the recording suggests {rpm:.0f} rpm, beyond the tolerance of the stated "
        "{nominal}. If that is right, give it with --rpm."
    )
    SPEED_ALTERNATIVE = "The bearing was also tested at {rpm:.0f} rpm, which remains possible."
    SPEED_UNSCALED = (
        "Speed: it changes by {variation:.0%}, and no spectral peak could be identified as the "
        "shaft frequency. Record a --tacho, or a steady speed."
    )
    SPEED_AT_MAINS = "That equals the mains frequency: check that the peak is not electrical hum."
    SPEED_SUSPECT = "That may be wrong: the shaft may turn at {rpm:.0f} rpm."
    FROM_TACHO = "from the tacho, at {pulses} pulse(s) per revolution"
    FROM_SPEED_CHANNEL = "from the speed channel"
    FROM_VIBRATION = "tracked in the vibration"
    FROM_SEGMENT = "{source}, over the {duration_s:.3g} s that were analysed"

    # Sources of envelope peaks other than a bearing fault
    SHAFT_HARMONIC = "{multiple}x"
    GEAR_MESH = "mesh"
    BLADE_PASS = "blade pass"
    MAINS = "mains"
    MAINS_HARMONIC = "{multiple}x mains"
    GEAR_SIDEBANDS = "gear-mesh sidebands, from a gear of {teeth} teeth"
    OTHER_SERIES = "{frequency_hz:.1f} Hz"
    BALL_MODULATION = "amplitude modulation by a ball"
    EVERY_ORDER = "peaks at every shaft order"
    INVERTER = "an inverter's supply, at {frequency_hz:.1f} Hz"
    OTHER_SHAFT = "a second shaft or a belt, at {frequency_hz:.1f} Hz"

    # Bearing
    NO_STEADY_SEGMENT = "The recording has no steady segment. Choose one with --start and --end."
    SPEED_UNCERTAIN = "The speed is uncertain, so the fault frequencies cannot be located."
    RATE_TOO_LOW = "This speed needs a sampling rate of {min_fs:.0f} Hz or more, not {fs:g} Hz."
    TOO_SHORT = (
        "The recording is too short to resolve the fault frequencies: it lasts {duration_s:.3g} s, "
        "and must last {min_duration_s:g} s."
    )
    SILENT_CHANNEL = "The channel is silent."
    PULSE_TRAIN = "The channel switches between two levels, like a tachometer signal."
    NO_BEARING = "No bearing was specified, so only the pattern of a race defect was looked for."
    NO_POINT_CHANNEL = "A channel of this point is missing: {message}."
    NARROW_BAND = "Impacts need an accelerometer, and a rate of {min_fs:g} Hz or more."
    ISOLATED_IMPACT = "There is one isolated transient, such as a knock or a cable spike."
    BEARING_FAULT = "{bearing} has a fault: {fault}. {reason}"
    BEARING_SUSPECTED = (
        "Suspected {part} race defect: {n_harmonics} harmonics of {frequency_hz:.1f} Hz, at "
        "{order:.2f} times the shaft speed, with {n_sidebands} sidebands at that speed. A ball "
        "defect, or a rough but sound bearing, can look alike."
    )
    BEARING_DOUBTFUL = "The bearing is not cleared. {reason}"
    SHALLOW_PEAKS = "Significant but shallow peaks of a fault ({part}); only a trend can decide."
    SPEEDS_DISAGREE = "At {rpm:.0f} rpm, which is also possible, the peaks fit a fault ({part})."
    HARMONICS = "{n_harmonics} harmonics of {frequency_hz:.1f} Hz ({term}), in the {band}."
    HARMONICS_WITH_SIDEBANDS = (
        "{n_harmonics} harmonics of {frequency_hz:.1f} Hz ({term}), with {n_sidebands} sidebands, "
        "in the {band}."
    )
    CAGE_MODULATION = "Impacts modulated at {frequency_hz:.1f} Hz (cage, FTF), in the {band}."
    HAYSTACK = "A raised noise floor around {frequency_hz:.1f} Hz ({term}), in the {band}."
    RAW_BAND = "band {low_hz:.0f}-{high_hz:.0f} Hz"
    PREWHITENED_BAND = "pre-whitened band {low_hz:.0f}-{high_hz:.0f} Hz"
    SECOND_RACE = "The {part} race's fault frequency is present too."
    SECOND_BEARING = "Bearing {bearing} also has peaks of a fault ({part})."
    OF_BEARING = "They fit bearing {bearing}."
    WEAK_EVIDENCE = "Weak evidence of a fault ({part})."
    MASKED_BY_MAINS = (
        "The peaks at {frequency_hz:.1f} Hz come from the power supply ({source}), and would mask "
        "a fault ({part}). Record at another speed."
    )
    MASKED_BY_DRIVE = (
        "The peaks at {frequency_hz:.1f} Hz may be {source}, and would mask a fault ({part})."
    )
    FAULT_AT_NEARBY_SPEED = (
        "There are peaks at {frequency_hz:.1f} Hz, which would be a fault frequency at a speed "
        "near the stated one. Measure the speed."
    )
    UNEXPLAINED_IMPACTS = (
        "There are impacts (kurtosis {kurtosis:.1f}), but at no fault frequency. Check the "
        "bearing's number and lubrication, and look for loose parts."
    )
    UNEXPLAINED_PEAKS = (
        "There are strong peaks at {frequency_hz:.1f} Hz, which is not a fault frequency of this "
        "bearing at this speed."
    )
    NO_BEARING_FAULT = "No fault frequency stands out more than in a healthy bearing."
    SMEARED_TONE = (
        "However, angular resampling smears constant-frequency tones such as mains hum, and one "
        "could have caused this. Record at a steady speed."
    )
    IMPACTS_CLIPPED = "Clipping may have removed a fault's impacts. Use a wider input range."

    # Rotor
    ROTOR_NO_VELOCITY = "The rotor check needs the vibration velocity, which is not available."
    ROTOR_LOW_VELOCITY = "The overall velocity is too low for a rotor fault."
    ROTOR_SPEED_UNCERTAIN = "The rotor check needs the shaft speed, which is uncertain."
    ROTOR_SPEED_VARIES = "Rotor vibration depends strongly on the speed: record at a steady speed."
    ROTOR_LOW_HARMONICS = "Shaft harmonics total {velocity:.3g} mm/s, below the limit {limit:g}."
    ROTOR_HARMONICS = "1x is {first:.3g} mm/s and 2x is {second:.2g} mm/s."
    ROTOR_HIGHER_HARMONICS = "{count} higher harmonics are strong too."
    ROTOR_2X_DOMINANT = "The 2x is the largest harmonic."
    ROTOR_AT_MAINS = "However, the {multiple}x coincides with a mains frequency."
    ROTOR_1X = "1x is {velocity:.3g} mm/s, and {fraction:.0%} of the velocity's power."
    ROTOR_BLADE_PASS = "Only multiples of {count}x are strong, as with blades: give --blades."
    ROTOR_FAULT = "The rotor has a fault: {fault}. {reason}"
    ROTOR_DOUBTFUL = "The rotor is not cleared. {reason}"
    ROTOR_MIXED = "Other components are too strong to name one cause."
    ROTOR_BEARING_OVERLAP = "However, the damaged bearing has peaks beside those harmonics."

    # Gear
    GEAR_INDICATORS = (
        "FM4 {fm4:.3g}, {na4_name} {na4:.3g}, sideband ratio {sideband_ratio:.2g}, over "
        "{n_revolutions} revolutions. Compare them with this gear's earlier values."
    )
    GEAR_IMPACTS = "FM4 is {fm4:.3g}, over the limit of {limit:g}: an impact once per revolution."
    GEAR_TOO_SHORT = "They need {minimum} revolutions, and the recording has {n_revolutions}."
    GEAR_RATE_TOO_LOW = "The sampling rate is too low for twice the gear-mesh frequency."
    GEAR_NO_MESH_TONE = "Without a tacho they need a steady gear-mesh tone, and none was found."
    GEAR_SPEED_UNCERTAIN = "They need the shaft speed, which is uncertain."

    # Trends
    BASELINE_ONLY = "Nothing has been judged yet: the machine has not run since the baseline."
    STAGE = "Stage: {stage}. {advice}"
    MACHINE_OFF = "It is off now, or its sensor is detached. It last ran at {snapshot}."
    SENSOR_DEAD = (
        "Not judged: {channel} has no signal while the machine runs, or had none in the baseline. "
        "Check that sensor, its cable and its mounting."
    )
    SPEED_SENSOR_WRONG = (
        "Not judged: the speed reads 0, but the machine vibrates. Check its sensor."
    )
    OUTLIER = "The newest reading is an outlier, and is unconfirmed: measure again now."
    OVER_LIMIT = "Over its alarm limit: {indicator}, at {rise:+.1f} dB from the baseline."
    PART_RISING = "Part: {part}. Its fault harmonics have risen in the envelope spectrum."
    EVENT = "{event} at {snapshot}."
    ALARM_CLEARED = "The alarm has cleared; it was last active at {snapshot}."
    NEWEST_SKIPPED = (
        "Not judged: the newest {count:,} snapshot(s) were skipped, so the present stage is "
        "unknown. {reason} Before them, at {file}, the stage was {stage}."
    )
    UNPLACED = (
        "Not judged: {file} vibrates more than the newest recordings, and its name does not say "
        "whether it is newer. Rename it, or move it."
    )
    RECORDING_UNUSABLE = "It is unusable: {message}"
    RISING = "The vibration has risen: {change}."
    STALE = "It is stale: it was measured on {time:%Y-%m-%d}, {days:,} days before the newest."
    BEFORE_REPAIR = "It vibrates far more than the newest recording, as before a repair."
    OPERATING_STATES = "The baseline has {count} loads or speeds."


class Finding:
    """One outcome of a check. ``str`` gives its message.

    Attributes
    ----------
    code : enum member
        What was found. Its ``name``, in lower case, is the ``code`` in a command's JSON.
    values : dict
        The numbers and names that the message quotes.
    level : Status
        The status that it gives a machine, at the least.
    point : str or None
        The measuring point, or else the channel, at which it was found.
    """

    def __init__(self, code: Code, /, **values: object) -> None:
        self.code = code
        self.values = values
        self.level = Status.OK
        self.point: str | None = None

    def rate(self, level: Status, point: str | None = None) -> Self:
        """Return a copy with this level; and with this point, if one is given."""
        rated = copy(self)
        rated.level = level
        rated.point = point or self.point
        return rated

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Finding) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"Finding({self.code.name}, {self.values})"

    def __str__(self) -> str:
        return self.code.value.format_map(self.values)


def has_code(findings: Iterable[Finding], code: Code) -> bool:
    """Return whether any finding has this code."""
    return any(finding.code is code for finding in findings)


def get_worst_status(findings: Iterable[Finding]) -> Status:
    """Return the most severe level among the findings. With none, nothing was judged."""
    levels = (finding.level for finding in findings)
    return max(levels, key=lambda level: level.rank, default=Status.NOT_JUDGED)


def render_findings(findings: Iterable[Finding]) -> str:
    """Join the findings' messages into one paragraph."""
    return " ".join(map(str, findings))
