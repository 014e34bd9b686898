import numpy as np
import pytest

from shorelinenet.links.message_rates import MessageRates


def requests_over(seconds, answer, sent_hz):
    """The times and rates asked for, of an autopilot that answers so and sends `sent_hz(time_s, requests)`."""
    rates, requests = MessageRates({"ATTITUDE": [40, 20, 10]}), []
    for time_s in np.arange(0, seconds, 0.25):
        for _ in range(sent_hz(time_s, requests) // 4):
            rates.count("ATTITUDE")
        if request := rates.request(time_s):
            requests.append((time_s, request[1]))
            if answer is not None:
                rates.take_answer(answer)
    return requests


def test_a_granted_rate_is_asked_for_once():
    assert requests_over(600, True, lambda *_: 40) == [(0, 40)]


def test_a_refused_rate_is_never_asked_for_again(caplog):
    assert [rate_hz for _, rate_hz in requests_over(600, False, lambda *_: 4)] == [40, 20, 10]
    assert caplog.text.count("refuses ATTITUDE") == 1


def test_a_rate_that_a_ground_station_lowers_is_restored_within_seconds():
    requests = requests_over(200, True, lambda time_s, requests: 4 if time_s > 100 and len(requests) < 2 else 40)
    assert requests == [(0, 40), (pytest.approx(103, abs=3), 40)]


def test_an_autopilot_that_never_answers_is_asked_ever_more_seldom():
    assert 10 < len(requests_over(600, None, lambda *_: 0)) < 16
