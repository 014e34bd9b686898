"""One JSON object a line."""

import json
from pathlib import Path

from shorelinenet.outputs.background import BackgroundOutput
from shorelinenet.outputs.kept_files import GrowingFile, check_writable
from shorelinenet.perception.report import Report

_LIVE_BACKLOG_LINES, _FILE_BACKLOG_LINES = 300, 3000


class JsonlOutput(BackgroundOutput[bytes]):
    """With no path, it writes to standard output."""

    def __init__(self, path: Path | None, is_live: bool) -> None:
        if path:
            check_writable(path, is_folder=False)
        if not path or path.is_fifo():
            self.finish_timeout_s = 0.5  # its reader may never read again
        self._path = path
        self._file: GrowingFile | None = None
        super().__init__(path or "standard output", is_live, _LIVE_BACKLOG_LINES if is_live else _FILE_BACKLOG_LINES)

    def _prepare(self, report: Report) -> bytes:
        return f"{json.dumps(report.to_dict())}\n".encode()

    def _store(self, item: bytes) -> None:
        self._file = self._file or GrowingFile(self._path)
        self._file.append(item)

    def _finish(self) -> None:
        if self._file:
            self._file.close()
