"""A real RTSP server (mediamtx), fed H.264 by FFmpeg. Each picture carries the time when it was made."""

import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import numpy as np
import pytest

from helpers import HeldBackend, looping, needs
from rig.pictures import picture
from rig.processes import free_port, running, wait_for
from shorelinenet.sources.camera import Camera

pytestmark = needs("mediamtx", "ffmpeg")

STAMP_BITS, BIT_PX = 20, 16


def stamped(number):
    bgr = picture(number)
    bits = int(time.monotonic() * 1000) >> np.arange(STAMP_BITS) & 1
    bgr[:BIT_PX] = 255 * bits.repeat(BIT_PX)[:, None]
    return bgr


def age_ms(bgr, at_s):
    bits = bgr[BIT_PX // 2, BIT_PX // 2 :: BIT_PX, 1] > 127
    return (int(at_s * 1000) - int(bits @ (1 << np.arange(STAMP_BITS)))) % 2**STAMP_BITS


class RtspCamera(ExitStack):
    def __init__(self, folder, password=""):
        super().__init__()
        self._folder, self._port = folder, free_port()
        self.url = f"rtsp://{password and f'me:{password}@'}127.0.0.1:{self._port}/boat"
        rights = "{action: publish}, {action: read}"
        users = f"authInternalUsers: [{{user: me, pass: {password}, permissions: [{rights}]}}]\n"
        self.picture = stamped
        off = "".join(f"{protocol}: no\n" for protocol in ("rtmp", "hls", "webrtc", "srt"))
        (folder / "mediamtx.yml").write_text(
            f"logLevel: error\nrtspAddress: 127.0.0.1:{self._port}\nrtspTransports: [tcp]\n{off}"
            f"{password and users}paths:\n  boat:\n"
        )

    def start(self):
        self.server = self.enter_context(running(["mediamtx"], cwd=self._folder))
        wait_for(self._is_listening)
        command = (
            "ffmpeg -v fatal -f rawvideo -pix_fmt bgr24 -s 320x180 -r 30 -probesize 32 -i - -threads 1 "
            f"-pix_fmt yuv420p -c:v libx264 -preset ultrafast -tune zerolatency -g 30 "
            f"-f rtsp -rtsp_transport tcp {self.url}"
        )
        encoder = self.enter_context(running(command.split(), stdin=subprocess.PIPE, bufsize=0))
        feeder = threading.Thread(target=self._feed, args=(encoder,))
        feeder.start()
        self.callback(feeder.join)
        self.callback(encoder.kill)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def _feed(self, encoder):
        with suppress(OSError):
            encoder.stdin.write(self.picture(0).tobytes())  # returns once FFmpeg is up
            began_s = time.monotonic()
            for number in range(1, 10**9):
                time.sleep(max(began_s + number / 30 - time.monotonic(), 0))
                encoder.stdin.write(self.picture(number).tobytes())


def is_ok(report):
    return report.status == "ok"


def is_down(report):
    return report.scene is None


def abuse(folder, rounds, **options):
    """Freeze, thaw, kill and restart the server. Gives seconds to notice, seconds to recover, and ok frames' ages."""
    noticed_s, recovered_s = [], []
    at_half_rate = HeldBackend(lambda: time.sleep(0.06))
    with RtspCamera(folder) as rtsp, looping(Camera(rtsp.url), model=at_half_rate, **options) as seen:
        assert "refuses" in seen.next_status("disconnected").reason
        rtsp.start()
        seen.next_status("ok")
        for number in range(rounds):
            for fault, mend in (
                (lambda: rtsp.server.send_signal(signal.SIGSTOP), lambda: rtsp.server.send_signal(signal.SIGCONT)),
                (lambda: (rtsp.server.kill(), rtsp.close()), rtsp.start),
            ):
                time.sleep(1)
                since_s = time.monotonic()
                fault()
                noticed_s.append(seen.next_with(is_down, since_s)[1])
                time.sleep((0.5, 3, 1.2)[number % 3])  # either side of the point at which the reader reconnects
                since_s = time.monotonic()
                mend()
                recovered_s.append(seen.next_with(is_ok, since_s)[1])
    return noticed_s, recovered_s, [age_ms(report.frame_bgr, at_s) for at_s, report in seen.reports if is_ok(report)]


def test_a_server_that_is_late_frozen_and_restarted(tmp_path):
    _, _, ages_ms = abuse(tmp_path, 1, max_age_s=1)
    assert np.median(ages_ms) < 500  # a reader that queued frames would be seconds behind


def test_a_password_is_used_and_a_wrong_one_is_named(tmp_path):
    with RtspCamera(tmp_path, password="hunter2") as rtsp:
        rtsp.start()
        with looping(Camera(rtsp.url.replace("hunter2", "hunter3"))) as seen:
            assert seen.next_status("disconnected").reason == "camera rejects the user name or password"
        with looping(Camera(rtsp.url), max_age_s=5) as seen:
            assert "hunter2" not in seen.next_status("ok").source


def test_a_frozen_picture_is_seen_through_the_encoder(tmp_path):
    with RtspCamera(tmp_path) as rtsp, looping(Camera(rtsp.url), max_age_s=5) as seen:
        rtsp.start()
        seen.next_status("ok")
        rtsp.picture = lambda number: picture()
        seen.next_status("frozen")
        since_s = time.monotonic()
        time.sleep(2.2)  # two key frames
        assert not any(is_ok(report) for at_s, report in seen.reports if at_s > since_s)


@pytest.mark.slow
def test_twenty_freezes_and_restarts_against_the_clock(tmp_path):
    noticed_s, recovered_s, ages_ms = abuse(tmp_path, 20)
    print(
        f"{len(noticed_s)} faults: not ok within {max(noticed_s):.2f} s, back within {max(recovered_s):.2f} s; "
        f"{len(ages_ms)} ok frames, aged {np.median(ages_ms):.0f} ms at the median and {max(ages_ms)} ms at most"
    )
    assert max(noticed_s) <= 0.5
    assert max(recovered_s) <= 5
    assert max(ages_ms) <= 200
