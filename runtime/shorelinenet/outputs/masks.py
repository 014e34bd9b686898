"""One single-channel PNG a frame: 0 obstacle, 1 water, 2 sky."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path

import cv2

from shorelinenet.outputs.background import BackgroundOutput
from shorelinenet.outputs.kept_files import FrameFolder
from shorelinenet.perception.report import Report

_PNG_HEADER_BYTES = 33


class MasksOutput(BackgroundOutput[Report]):
    def __init__(self, folder: Path, is_live: bool, is_numbered: bool) -> None:
        self._folder = FrameFolder(folder, ".png", is_numbered)
        super().__init__(folder, is_live, backlog=30 if is_live else 8)

    def _prepare(self, report: Report) -> Report | None:
        return replace(report, frame_bgr=None) if report.scene else None

    def _store(self, item: Report) -> None:
        assert item.scene
        png = cv2.imencode(".png", item.scene.mask_at(item.scene.size_wh))[1].tobytes()
        notes = _text_chunk("status", item.status) + (_text_chunk("Source", "synthetic") if item.synthetic else b"")
        self._folder.save(item.file_stem, png[:_PNG_HEADER_BYTES] + notes + png[_PNG_HEADER_BYTES:])


def _text_chunk(key: str, text: str) -> bytes:
    body = f"tEXt{key}\0{text}".encode()
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
