import msgspec
import pytest

from rig.staged_trip import staged_report
from shorelinenet.trips.events import Cause, EventFinder
from shorelinenet.trips.records import AutopilotRecord, parse_record


def events_in(reports):
    finder = EventFinder()
    lines = (msgspec.json.encode(each.to_dict() | {"autopilot": AutopilotRecord.of(each.state)}) for each in reports)
    return [event for line in lines for event in finder.add(parse_record(line))]


def spans(reports):
    return [(event.cause, event.start_s, event.end_s) for event in events_in(reports)]


def test_a_flickering_buoy_is_one_stop_with_its_nearest_approach():
    ranges_m = [9, 5, 3.9, None, 3.1, None, 3.5, None, None, None, None, 2.0]
    first, second = events_in(staged_report(t, buoy=m and (-20, m)) for t, m in enumerate(ranges_m))
    assert (first.start_s, first.end_s, first.key.time_s, second.start_s) == (2, 6, 2, 11)
    assert first.least_range_m == 3.1


def test_a_blind_spell_lasts_until_sight_returns_and_the_start_is_none():
    statuses = ["starting", "ok", "dark", "disconnected", "starting", "ok"]
    assert spans(staged_report(t, status) for t, status in enumerate(statuses)) == [(Cause.BLIND, 2, 5)]


def test_no_event_spans_what_was_not_kept():
    reports = [staged_report(time_s, "dark") for time_s in (0, 1, 120, 121)]
    assert spans(reports) == [(Cause.BLIND, 0, 1), (Cause.BLIND, 120, 121)]


@pytest.mark.parametrize(("speed_m_s", "halts"), [(1.0, 1), (0.05, 0)], ids=["under way", "moored"])
def test_only_a_boat_that_was_under_way_halts(speed_m_s, halts):
    events = events_in(staged_report(t, north_m=speed_m_s * min(t, 10)) for t in range(30))
    assert [event.cause for event in events] == [Cause.HALT] * halts
