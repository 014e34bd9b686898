import pytest

from browsers import LANDSCAPE, PORTRAIT, chromium
from rig.staged_trip import StagedSource, record, staged_report
from shorelinenet.commands.review import main
from shorelinenet.review import pictures

MARKUP = "<img src=x onerror=alert(1)> $name"


def eventful():
    """Under way; stopped by a buoy; under way, and blind for a while; stopped by the operator."""
    north_m = 0
    for time_s in range(100):
        north_m += not (20 <= time_s < 30 or time_s >= 90)
        where = {"north_m": north_m, "mode": "HOLD" if time_s >= 90 else "AUTO"}
        if 62 <= time_s < 66:
            yield staged_report(time_s, "covered", MARKUP, **where)
        else:
            yield staged_report(time_s, buoy=(12, 3.1) if 19 <= time_s < 29 else None, **where)


@pytest.fixture
def trip(tmp_path):
    return record(tmp_path, eventful(), source=StagedSource(MARKUP))


def test_the_page_tells_each_event_and_needs_no_network(trip):
    assert main([str(trip)]) == 0
    with chromium() as browser:
        browser.open((trip / "review.html").as_uri())
        assert browser.texts("h3") == ["1 Stop at 0:19, for 9.0 s", "2 Blind at 1:02, for 4.0 s", "3 Stop at 1:32"]
        assert browser.texts(".reason") == [
            "Something was in the way, at 3.1 m, 12\u00b0 to starboard. The boat came to rest.",
            f"Not trusted: {MARKUP}.",
            "The boat came to rest, though the camera reported nothing ahead.",
        ]
        assert "mode HOLD" in browser.texts(".facts")[2] and MARKUP in browser.texts(".about")[0]
        assert browser.texts("#event-1 figcaption") == ["Before, 0:17", "At the stop, 0:19", "After, 0:29"]
        assert browser.value("[...document.images].every(image => image.src.startsWith('data:image/jpeg'))")
        assert browser.value("performance.getEntriesByType('resource').length") == 0

        first, second, third = browser.boxes("#track a")
        assert first["top"] > second["top"] > third["top"]  # north is up
        strip, blind = browser.boxes("#health, #health .blind")
        assert (blind["left"] - strip["left"]) / strip["width"] == pytest.approx(62 / 99, abs=0.01)
        for size_wh in (PORTRAIT, LANDSCAPE):
            browser.turn(size_wh)
            assert browser.value("document.documentElement.scrollWidth") <= size_wh[0]


def test_a_trip_with_very_many_events_keeps_them_all_and_pictures_the_longest(trip, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PICTURES", 2)
    assert main([str(trip)]) == 0
    page = (trip / "review.html").read_text("utf-8")
    assert (page.count("<article"), page.count("<figure")) == (3, 2)


def test_a_trip_in_which_the_camera_never_answered(tmp_path):
    trip = record(tmp_path, [staged_report(0, "disconnected", "no such camera")])
    assert main([str(trip), "--out", str(page := tmp_path / "page.html")]) == 0
    assert all(text in page.read_text("utf-8") for text in ("no such camera", "no track", "no ranges"))


def test_a_folder_that_is_no_trip_is_named(tmp_path, capsys):
    assert main([str(tmp_path)]) == 1
    assert "is not a trip" in capsys.readouterr().err
