"""H.264 and H.265 in MPEG-TS from a server on loopback, which loses some of it on demand."""

import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import cycle, pairwise

import av
import pytest

from rig.frames import next_frame
from rig.pictures import picture
from shorelinenet.sources.camera import Camera

FRAMES, KEY_EVERY = 40, 10


def transport_stream(codec):
    """The bytes of each frame, and the set of the pictures that they decode to."""
    file = BytesIO()
    with av.open(file, "w", "mpegts") as video:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(KEY_EVERY)}
        if codec == "libx265":
            options["x265-params"] = "log-level=none"
        stream = video.add_stream(codec, 30, options, width=320, height=180)
        for number in range(FRAMES):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture(5 * number), "bgr24")))
        video.mux(stream.encode())
    data = file.getvalue()
    with av.open(BytesIO(data)) as video:
        starts = [0, *[packet.pos for packet in video.demux() if packet.size][1:], len(data)]
    with av.open(BytesIO(data)) as video:
        whole = {frame.to_ndarray(format="bgr24").tobytes() for frame in video.decode()}
    return [bytearray(data[start:end]) for start, end in pairwise(starts)], whole


@contextmanager
def serving(chunks, lose):
    """Loops the frames at 30 a second. `lose(number, chunk)` gives what is left of each."""

    def serve():
        with suppress(OSError), server.accept()[0] as client:
            counters = Counter()
            for number, chunk in cycle(enumerate(chunks)):
                for at in range(0, len(chunk), 188):  # each stream's packets stay numbered in a row round the loop
                    stream_id = chunk[at + 1] & 0x1F, chunk[at + 2]
                    counters[stream_id] += 1
                    chunk[at + 3] = chunk[at + 3] & 0xF0 | counters[stream_id] % 16
                client.sendall(lose(number, chunk))
                time.sleep(1 / 30)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_live_stream_is_unreadable_from_a_loss_until_its_next_key_frame(codec):
    chunks, whole = transport_stream(codec)
    losses = {}

    def has_status(status):
        def check(frame):
            assert frame.status != "ok" or frame.bgr.tobytes() in whole
            return frame.status == status

        return check

    with serving(chunks, lambda number, chunk: losses.get(number, bytes)(chunk)) as url, Camera(url) as camera:
        frames = camera.frames()
        next_frame(frames, has_status("ok"))
        for number, loss in ((10, lambda chunk: chunk[:-376] + chunk[-188:]), (22, lambda chunk: b"")):
            losses = {number: loss}
            next_frame(frames, has_status("unreadable"))
            losses = {}
            next_frame(frames, has_status("ok"))
