"""`shoreline-run` on a double of a slow board: the real network, and then a wait."""

import sys
import time

from shorelinenet.commands.run import main
from shorelinenet.inference.detector import Detector

NETWORK_S = 0.3

if __name__ == "__main__":
    detect = Detector.detect

    def detect_slowly(*arguments, **options):
        done_s = time.monotonic() + NETWORK_S
        scene = detect(*arguments, **options)
        time.sleep(max(done_s - time.monotonic(), 0))
        return scene

    Detector.detect = detect_slowly
    sys.exit(main())
