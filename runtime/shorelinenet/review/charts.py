"""The review's timeline and track, as HTML with inline SVG."""

import math
from itertools import groupby

import numpy as np

from shorelinenet.core.status import Status
from shorelinenet.review.survey import Survey
from shorelinenet.trips.events import MAX_GAP_S, Cause, Event

_COLUMNS = 1000  # of the timeline; each shows the worst of its reports
_RANGE_ROWS = 100
_HEALTH_CLASSES = ("unrecorded", "ok", "starting", "blind")  # from best to worst
_TICK_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
_MAX_TICKS = 6  # fit a phone
_TRACK_WH, _TRACK_MARGIN = np.array([400, 300]), 30
_MIN_TRACK_SPAN_M = 20  # a moored boat's wandering fix is not blown up into a voyage
_TRACK_POINTS = 3000


def elapsed(time_s: float) -> str:
    """As minutes:seconds, with hours before them where there are any."""
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}" if minutes >= 60 else f"{minutes}:{seconds:02d}"


def event_class(event: Event) -> str:
    return "blind" if event.cause == Cause.BLIND else "stop"


def durations_s(survey: Survey) -> np.ndarray:
    """For how long each report held. One that a gap in the recording follows held for no time."""
    times_s = [moment.time_s for moment in survey.moments]
    gaps_s = np.diff(times_s, append=times_s[-1])
    return np.where((gaps_s >= 0) & (gaps_s <= MAX_GAP_S), gaps_s, 0)


def timeline(survey: Survey) -> str:
    """Events, health and the nearest range, one above the other on one axis of time."""
    times_s = np.array([moment.time_s for moment in survey.moments])
    start_s, span_s = times_s.min(), max(np.ptp(times_s), 1)
    health, range_m = _columns(survey, (times_s - start_s) / span_s, durations_s(survey) / span_s)

    def left(time_s: float) -> str:
        return f"left:{100 * (time_s - start_s) / span_s:.2f}%"

    pins = "".join(
        f'<a class="pin {event_class(event)}" style="{left(event.start_s)}" href="#event-{number}">{number}</a>'
        for number, event in enumerate(survey.events, 1)
    )
    step_s = next((step_s for step_s in _TICK_STEPS_S if span_s / step_s < _MAX_TICKS), math.ceil(span_s))
    ticks_s = range(math.ceil(start_s / step_s) * step_s, int(start_s + span_s) + 1, step_s)
    ticks = "".join(f'<span style="{left(time_s)}">{elapsed(time_s)}</span>' for time_s in ticks_s)
    return (
        f'<div id="timeline"><div class="pins">{pins}</div>{_health_strip(health)}'
        f'{_range_chart(range_m, survey)}<div class="ticks">{ticks}</div></div>'
    )


def _columns(survey: Survey, starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's worst health and least range. A report's start and length are shares of the whole trip."""
    health, range_m = np.zeros(_COLUMNS, int), np.full(_COLUMNS, np.nan)
    firsts = np.minimum(starts * _COLUMNS, _COLUMNS - 1).astype(int)
    ends = np.maximum(((starts + lengths) * _COLUMNS).astype(int), firsts + 1)
    for moment, first, end in zip(survey.moments, firsts, ends, strict=True):
        name = moment.status.value if moment.status in (Status.OK, Status.STARTING) else "blind"
        health[first:end] = np.maximum(health[first:end], _HEALTH_CLASSES.index(name))
        range_m[first:end] = np.fmin(range_m[first:end], moment.range_m)
    return health, range_m


def _health_strip(health: np.ndarray) -> str:
    bars, column = "", 0
    for level, run in groupby(health):
        width = len(list(run))
        bars += f'<rect class="{_HEALTH_CLASSES[level]}" x="{column}" width="{width}" height="1"/>'
        column += width
    return _stretched_svg("health", "Health over time", 1, bars)


def _range_chart(range_m: np.ndarray, survey: Survey) -> str:
    if np.isnan(range_m).all():
        why = "no report had a scan" if survey.boat else "the trip was recorded without a boat file"
        return f'<p class="empty">There are no ranges: {why}.</p>'
    top_m = math.ceil(max(np.nanmax(range_m), 2 * survey.stop_range_m))

    def row(value_m: float) -> float:
        """A square-root scale gives the near ranges, which matter most, the most room."""
        return round(_RANGE_ROWS * (1 - math.sqrt(max(value_m, 0) / top_m)), 1)

    line = ""
    for column, value_m in enumerate(range_m):
        if not math.isnan(value_m):
            is_joined = column > 0 and not math.isnan(range_m[column - 1])
            line += f"{'L' if is_joined else 'M'}{column},{row(value_m)}h1"
    shapes = f'<path class="limit" d="M0,{row(survey.stop_range_m)}H{_COLUMNS}"/><path class="range" d="{line}"/>'
    labels = "".join(
        f'<span style="top:{row(value_m)}%">{value_m:.3g} m</span>' for value_m in (top_m, survey.stop_range_m, 0)
    )
    chart = _stretched_svg("ranges", "The nearest range ahead over time", _RANGE_ROWS, shapes)
    return f'<div class="scale">{chart}{labels}</div>'


def _stretched_svg(name: str, label: str, rows: int, shapes: str) -> str:
    box = f'viewBox="0 0 {_COLUMNS} {rows}" preserveAspectRatio="none"'
    return f'<svg id="{name}" role="img" aria-label="{label}" {box}>{shapes}</svg>'


def track(survey: Survey) -> str:
    """The boat's path, north up, with each event where it began."""
    fixes = [(moment.time_s, moment.pose) for moment in survey.moments if moment.pose]
    if not fixes:
        return '<p class="empty">There is no track: no autopilot gave a position.</p>'
    fixes = [*fixes[:: math.ceil(len(fixes) / _TRACK_POINTS)], fixes[-1]]
    times_s = np.array([time_s for time_s, _ in fixes])
    east_south_m = np.array([fixes[0][1].offset_to(pose)[::-1] * (1, -1) for _, pose in fixes])
    spans_m = np.maximum(np.ptp(east_south_m, axis=0), _MIN_TRACK_SPAN_M)
    units_per_m = ((_TRACK_WH - 2 * _TRACK_MARGIN) / spans_m).min()
    middle_m = (east_south_m.min(axis=0) + east_south_m.max(axis=0)) / 2
    points = ((east_south_m - middle_m) * units_per_m + _TRACK_WH / 2).round(1)

    gaps_s = np.diff(times_s, prepend=-math.inf)
    longest_step_s = MAX_GAP_S + 2 * np.median(gaps_s[1:])
    path = "".join(
        f"{'M' if gap_s > longest_step_s else 'L'}{x},{y}" for gap_s, (x, y) in zip(gaps_s, points, strict=True)
    )
    x, y = points[0]
    shapes = f'<path class="path" d="{path}"/><circle class="start" cx="{x}" cy="{y}" r="4"/>'
    shapes += f'<text x="{x}" y="{y + 20}">Start</text>'
    for number, event in enumerate(survey.events, 1):
        index = np.abs(times_s - event.start_s).argmin()
        if abs(times_s[index] - event.start_s) <= longest_step_s:
            x, y = points[index]
            shapes += f'<a href="#event-{number}"><circle class="{event_class(event)}" cx="{x}" cy="{y}" r="10"/>'
            shapes += f'<text class="number" x="{x}" y="{y + 4}">{number}</text></a>'
    width, height = _TRACK_WH
    box = f'viewBox="0 0 {width} {height}"'
    return f'<svg id="track" aria-label="The track, north up" {box}>{_scale_bar(units_per_m)}{shapes}</svg>'


def _scale_bar(units_per_m: float) -> str:
    longest_m = _TRACK_WH[0] / 4 / units_per_m
    power_m = 10 ** math.floor(math.log10(longest_m))
    length_m = max(digit * power_m for digit in (1, 2, 5) if digit * power_m <= longest_m)
    length = round(length_m * units_per_m, 1)
    return (
        f'<path class="bar" d="M10,8v5h{length}v-5"/><text x="{10 + length / 2}" y="28">{length_m:g} m</text>'
        f'<text x="{_TRACK_WH[0] - 20}" y="20">N ↑</text>'
    )
