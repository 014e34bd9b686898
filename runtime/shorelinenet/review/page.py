"""A trip's review, as one HTML file that needs no network and runs no script."""

import base64
from contextlib import suppress
from datetime import datetime
from html import escape
from pathlib import Path
from string import Template

from shorelinenet.core.status import Status
from shorelinenet.review.charts import durations_s, elapsed, event_class, timeline, track
from shorelinenet.review.pictures import Picture, pictures_of
from shorelinenet.review.survey import Survey
from shorelinenet.trips.events import Cause, Event, nearest_ahead

_TEMPLATE = Path(__file__).with_name("page.html")


def review_page(survey: Survey) -> str:
    pictures = pictures_of(survey)
    cards = [_card(number, event, pictures.get(event), survey) for number, event in enumerate(survey.events, 1)]
    return Template(_TEMPLATE.read_text("utf-8")).substitute(
        name=escape(survey.name),
        about=escape(_about(survey)),
        figures="".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures(survey).items()),
        stop_range_m=f"{survey.stop_range_m:g}",
        timeline=timeline(survey),
        track=track(survey),
        events="\n".join(cards) or '<p class="empty">There was no stop and no blind spell.</p>',
    )


def figures(survey: Survey) -> dict[str, str]:
    """The trip in a few numbers."""
    held_s = durations_s(survey)
    ok_s = held_s[[moment.status == Status.OK for moment in survey.moments]].sum()
    blind_spells = sum(event.cause == Cause.BLIND for event in survey.events)
    return {
        "Recorded": elapsed(held_s.sum()),
        # Rounded down, so that a trip with a blind moment never reads 100 %.
        "Trusted": f"{int(1000 * ok_s / held_s.sum() + 1e-6) / 10:g} %" if held_s.any() else "-",
        "Stops": str(len(survey.events) - blind_spells),
        "Blind spells": str(blind_spells),
    }


def _about(survey: Survey) -> str:
    manifest = survey.manifest
    parts = [f"Started {manifest.started.replace('T', ' ')}", f"source {manifest.source}"]
    if manifest.model:
        parts.append(f"model {manifest.model.get('name')} {(manifest.model.get('sha256') or '')[:12]}")
    parts.append(f"ShorelineNet {manifest.version}")
    return " · ".join(parts + ["a synthetic scene"] * manifest.is_synthetic)


def _card(number: int, event: Event, pictures: list[Picture] | None, survey: Survey) -> str:
    title, reason = _title_and_reason(event)
    if event in survey.halting:
        reason += " The boat came to rest."
    shown = "".join(
        f'<figure><img alt="{label}" loading="lazy" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
        f"<figcaption>{label}, {elapsed(time_s)}</figcaption></figure>"
        for label, time_s, jpeg in pictures or []
    )
    if pictures is None:
        shown = '<p class="empty">This trip has so many events that only the longest have pictures.</p>'
    return (
        f'<article id="event-{number}"><h3><span class="pin {event_class(event)}">{number}</span> {title}</h3>'
        f'<p class="reason">{escape(reason)}</p><p class="facts">{escape(_facts(event, survey))}</p>'
        f'<div class="pictures">{shown}</div></article>'
    )


def _title_and_reason(event: Event) -> tuple[str, str]:
    when = elapsed(event.start_s)
    lasting_s = event.end_s - event.start_s
    lasting = "under 0.1 s" if lasting_s < 0.1 else f"{lasting_s:.1f} s" if lasting_s < 60 else elapsed(lasting_s)
    if event.cause == Cause.BLIND:
        return f"Blind at {when}, for {lasting}", "Not trusted: " + "; ".join(event.reasons) + "."
    nearest = nearest_ahead(event.key.scan)
    if event.cause == Cause.NEAR:
        reason = f"Something was in the way, at {nearest}."
        if nearest and round(event.least_range_m, 1) < round(nearest.range_m, 1):
            reason += f" The range fell to {event.least_range_m:.1f} m."
        return f"Stop at {when}, for {lasting}", reason
    seen = f"the nearest thing ahead was at {nearest}" if nearest else "the camera reported nothing ahead"
    return f"Stop at {when}", f"The boat came to rest, though {seen}."


def _facts(event: Event, survey: Survey) -> str:
    key, facts = event.key, []
    if key.unix_time_s is not None:
        with suppress(ValueError, OverflowError, OSError):  # a clock that was never set
            zone = datetime.fromisoformat(survey.manifest.started).tzinfo
            start = datetime.fromtimestamp(key.unix_time_s - (key.time_s - event.start_s), zone)
            facts.append(f"{start:%H:%M:%S %Z}")
    _, pose, mode, armed = key.autopilot.state()
    if mode:
        facts.append(f"mode {mode}" + (", disarmed" if armed is False else ""))
    if pose:
        facts += [f"{pose.latitude_deg:.6f}, {pose.longitude_deg:.6f}", f"heading {pose.heading_deg:.0f}°"]
    return " · ".join(facts)
