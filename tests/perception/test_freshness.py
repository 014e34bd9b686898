"""Results on a made-up clock."""

from itertools import pairwise

import pytest

from rig.known_sea import BOAT, scene_of, sea
from shorelinenet import Report, Status
from shorelinenet.perception.freshness import Freshness

SCENE = scene_of(sea())


def timed(work_s, wait_s=0.03, idle_s=0.0, boat=BOAT, **limits):
    """Each report, and when it was made."""
    freshness, now_s, results = Freshness(is_live=True, **limits), 100.0, []
    for spent_s in work_s:
        report = Report(0, 0.0, now_s - wait_s, "", Status.OK, scene=SCENE, boat=boat, file_stem="0")
        results.append((freshness.timed(report, now_s, now_s + spent_s), now_s + spent_s))
        now_s += spent_s + idle_s
    return results


@pytest.mark.parametrize("fps", [3, 4, 5.3, 10, 30])
def test_from_three_frames_a_second_each_result_lasts_until_the_next(fps):
    results = timed([1 / fps] * 20)
    for (report, _), (_, next_s) in pairwise(results):
        assert report.as_of(next_s).status == "ok"


def test_a_fast_computers_result_is_stale_within_half_a_second():
    report, _ = timed([0.01] * 20, idle_s=0.02)[-1]
    assert report.as_of(report.captured_s + 0.44) is report
    notice = report.as_of(report.captured_s + 0.46)
    assert (notice.status, notice.scene, notice.scan, notice.frame_number) == ("stale", None, None, 1)


@pytest.mark.parametrize("max_age_s", [None, 5])
def test_a_slower_computer_is_told_so(max_age_s):
    assert all("too slow" in report.reason for report, _ in timed([0.5] * 9, max_age_s=max_age_s)[2:])


def test_without_ranges_the_user_may_allow_any_age():
    assert {report.status for report, _ in timed([2] * 5, boat=None, max_age_s=5)} == {"ok"}


def test_a_hiccup_and_a_backlog_are_late():
    assert [report.status for report, _ in timed([0.01] * 4 + [0.3, 0.01])] == ["ok"] * 4 + ["stale", "ok"]
    assert {report.status for report, _ in timed([0.01] * 4, wait_s=0.25)} == {"stale"}


def test_no_setting_lets_a_scan_last_over_a_second():
    report, _ = timed([0.01] * 5, idle_s=5, fps=0.2, max_age_s=9)[-1]
    assert report.expires_s - report.captured_s == pytest.approx(1)
