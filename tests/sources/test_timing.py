"""Pacing and frame ages, on made-up clocks."""

import numpy as np
import pytest

from shorelinenet.sources.pacing import Pacer
from shorelinenet.sources.stream_clock import ArrivalClock, TimestampClock


def paced_times_s(work_s):
    pacer, now_s, times_s = Pacer(30), 100.0, []
    for busy_s in work_s:
        now_s = max(now_s, pacer.due_s) + 0.001  # every sleep overshoots
        pacer.advance(now_s)
        times_s.append(now_s)
        now_s += busy_s
    return np.array(times_s)


def test_late_frames_cause_no_drift():
    times_s = paced_times_s(np.random.default_rng(0).exponential(0.018, 30_000))
    assert (len(times_s) - 1) / (times_s[-1] - times_s[0]) == pytest.approx(30, rel=1e-3)


def test_a_long_hold_up_is_not_followed_by_a_burst():
    assert np.diff(paced_times_s([0, 5, 0, 0, 0, 0])).min() > 0.03


def sizes_bytes(count):
    """With a key frame every second."""
    return np.where(np.arange(count) % 30, 1, 5) * np.random.default_rng(0).integers(9000, 11000, count)


def estimates(arrivals_s, stamps_s, clock):
    """As a reader that takes 5 ms a frame would make them: when it had each frame, and its guess at the capture."""
    now_s, found = -np.inf, []
    for arrived_s, stamp_s, size in zip(arrivals_s, stamps_s, sizes_bytes(len(stamps_s)), strict=True):
        waited = arrived_s > now_s > -np.inf
        now_s = max(now_s, arrived_s) + 0.005
        clock.note_packet(now_s, size, size > 11000)
        found.append((now_s, clock.captured_s(now_s, stamp_s, waited) or np.nan))
    return np.array(found).T


@pytest.mark.parametrize("clock", [TimestampClock, ArrivalClock])
def test_frames_buffered_while_opening_never_pass_for_fresh(clock):
    true_s = 50 + np.arange(150) / 30
    _, guess_s = estimates(np.maximum(true_s, 52), true_s - 50, clock())
    assert np.nanmax(np.abs(guess_s - true_s)) < 0.05
    assert np.isfinite(guess_s[90:]).all()


def test_the_backlog_after_a_stall_keeps_its_age():
    true_s = 50 + np.arange(150) / 30
    _, guess_s = estimates(np.where((true_s > 52) & (true_s < 53), 53, true_s), true_s, TimestampClock())
    assert np.abs(guess_s - true_s)[30:].max() < 0.05


@pytest.mark.parametrize("clock", [TimestampClock, ArrivalClock])
def test_a_decoder_that_falls_behind_is_seen_to(clock):
    true_s = 50 + np.concatenate([np.arange(30) / 30, 1 + np.arange(1000) / 250])
    now_s, guess_s = estimates(true_s, true_s, clock())
    assert (now_s - guess_s)[-1] >= (now_s - true_s)[-1] - 0.01 > 0.9


@pytest.mark.parametrize("stamp_rate", [0.85, 1.0001, 1.2])
def test_a_camera_with_a_poor_clock_stays_fresh(stamp_rate):
    true_s = 50 + np.arange(3000) / 30
    now_s, guess_s = estimates(true_s, true_s * stamp_rate, TimestampClock())
    assert (now_s - guess_s)[70:].max() < 0.06


@pytest.mark.parametrize("share_of_need", [0.85, 0.9, 0.97])
def test_a_backlog_that_grows_slowly_on_a_link_that_is_too_slow_keeps_its_age(share_of_need):
    true_s, sizes = 50 + np.arange(900) / 30, sizes_bytes(900)
    arrivals_s, free_at_s = [], 0
    for captured_s, size in zip(true_s, sizes, strict=True):
        bytes_per_s = 30 * sizes.mean() * (share_of_need if captured_s > 60 else 10)
        free_at_s = max(free_at_s, captured_s) + size / bytes_per_s
        arrivals_s.append(free_at_s)
    now_s, guess_s = estimates(arrivals_s, true_s, TimestampClock())
    assert (now_s - true_s)[-1] > 0.5
    assert np.nanmax(guess_s - true_s) < 0.25
