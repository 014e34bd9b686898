"""A network camera on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig.pictures import encoded, picture


class MjpegCamera:
    """An HTTP camera on loopback that sends `jpeg(number)`. While that gives None, it stalls."""

    def __init__(self, fps=30):
        self.jpeg = lambda number: encoded(picture(number))
        self.status = 200
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(camera.status)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                began_s, number = time.monotonic(), 0
                with suppress(OSError):
                    while camera.status == 200:
                        if jpeg := camera.jpeg(number):
                            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                            self.wfile.write(head + jpeg + b"\r\n")
                        number += 1
                        time.sleep(max(began_s + number / fps - time.monotonic(), 0))

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/video"
        threading.Thread(target=self._server.serve_forever, args=(0.05,)).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.status = 503
        self._server.shutdown()
        self._server.server_close()
