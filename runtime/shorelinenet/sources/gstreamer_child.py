"""The child process that runs one GStreamer pipeline for a `GStreamerFeed`, and ends it gently.

An abrupt end can leave a Jetson's camera service stuck. This script imports only the standard library.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_uint64, c_void_p

LAUNCHER = "gst-launch-1.0"
GENTLE_END_S = 2.0  # Argus takes about a second

_NULL_STATE, _PLAYING_STATE = 1, 4
_END_MESSAGE, _ERROR_MESSAGE = 1, 2
_POLL_NS = 50_000_000


def _set_after(wait: Callable[[], object], event: threading.Event) -> None:
    def wait_and_set() -> None:
        wait()
        event.set()

    threading.Thread(target=wait_and_set, daemon=True).start()


def _launch(words: list[str], ends_stream: bool, let_go: threading.Event) -> None:
    """Through gst-launch, which is what cameras' makers test their elements with."""
    command = [LAUNCHER, "--verbose", "--no-fault", *(["--eos-on-shutdown"] if ends_stream else []), *words]
    # It goes on ignoring SIGTERM and SIGPIPE, either of which would end it abruptly.
    launcher = subprocess.Popen(command, stdin=subprocess.DEVNULL, close_fds=False, restore_signals=False)
    _set_after(launcher.wait, let_go)
    let_go.wait()
    launcher.send_signal(signal.SIGINT)
    try:
        launcher.wait(GENTLE_END_S)
    except subprocess.TimeoutExpired:
        launcher.kill()


class _GError(ctypes.Structure):
    _fields_ = (("domain", c_int), ("code", c_int), ("message", c_char_p))


def _play_in_private(words: list[str], let_go: threading.Event) -> None:
    """In this process, since every user can read gst-launch's arguments. It prints what gst-launch would."""
    gst = ctypes.CDLL("libgstreamer-1.0.so.0")
    for function in (gst.gst_parse_launchv, gst.gst_element_get_bus, gst.gst_bus_timed_pop_filtered):
        function.restype = POINTER(c_void_p)
    gst.gst_init(None, None)
    error = POINTER(_GError)()
    pipeline = gst.gst_parse_launchv((c_char_p * (len(words) + 1))(*map(os.fsencode, words), None), byref(error))
    if not error:
        gst.g_signal_connect_data(pipeline, b"deep-notify", gst.gst_object_default_deep_notify, None, None, 0)
        gst.gst_element_set_state(pipeline, _PLAYING_STATE)
        bus, message = gst.gst_element_get_bus(pipeline), None
        while not message and not let_go.is_set():
            message = gst.gst_bus_timed_pop_filtered(bus, c_uint64(_POLL_NS), _END_MESSAGE | _ERROR_MESSAGE)
        if message:
            gst.gst_message_parse_error(message, byref(error), None)  # it leaves `error` empty for an end
        signal.alarm(round(GENTLE_END_S))  # an element that hangs must not keep this process alive
        gst.gst_element_set_state(pipeline, _NULL_STATE)
    if error:
        print("\nERROR:", error.contents.message.decode(errors="replace"), flush=True)


def main() -> None:
    words, is_secret, ends_stream = pickle.load(open(0, "rb", buffering=0, closefd=False))  # noqa: SIM115
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to all, and the parent then lets go
    let_go = threading.Event()
    _set_after(lambda: os.read(0, 1), let_go)
    words.append(f"fd={sys.argv[1]}")
    if is_secret:
        _play_in_private(words, let_go)
    else:
        _launch(words, ends_stream, let_go)


if __name__ == "__main__":
    main()
