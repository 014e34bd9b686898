"""Sheets on which to look over a data set's labels."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from shorelinenet.core.atomic_files import replacing
from shorelinenet.core.images import read_image
from shorelinenet.core.model_format import WATER
from shorelinenet_train.data.class_names import OWN_NAMES
from shorelinenet_train.data.datasets import Sample
from shorelinenet_train.data.labels import OWN_RGB

_COLUMNS, _TILE_WH, _CAPTION_PX = 4, (480, 320), 24
_FRAMES_PER_SHEET = 100  # 8,600 pixels high, which a phone still opens
_TINT_SHARE = 0.35  # faint enough to see a buoy that has been called water
_COLOURS_BGR = np.array(OWN_RGB, np.uint8)[:, ::-1]


def write_sheets(samples: Sequence[Sample], folder: Path) -> list[Path]:
    """Write sheet.jpg, then sheet-2.jpg and so on, and return their paths."""
    paths = []
    for number, first in enumerate(range(0, len(samples), _FRAMES_PER_SHEET), 1):
        tiles = [_tile(sample) for sample in samples[first : first + _FRAMES_PER_SHEET]]
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
        rows = [np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)]
        paths.append(folder / ("sheet.jpg" if number == 1 else f"sheet-{number}.jpg"))
        with replacing(paths[-1]) as scratch:
            cv2.imencode(".jpg", np.vstack([_key(), *rows]))[1].tofile(scratch)
    return paths


def _tile(sample: Sample) -> np.ndarray:
    frame_bgr = cv2.resize(read_image(sample.image_path), _TILE_WH, interpolation=cv2.INTER_AREA)
    label = cv2.resize(sample.read_label(), _TILE_WH, interpolation=cv2.INTER_NEAREST_EXACT)
    tinted = cv2.addWeighted(frame_bgr, 1 - _TINT_SHARE, _COLOURS_BGR[label.astype(int)], _TINT_SHARE, 0)
    water_edges = cv2.findContours((label == WATER).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(tinted, water_edges, -1, (255, 255, 255))
    return np.vstack([_caption(sample.image_path.stem, _TILE_WH[0]), tinted])


def _key() -> np.ndarray:
    entries = [_caption("Labelled by a model", _TILE_WH[0])]
    for value, name in OWN_NAMES.items():
        swatch = np.full((_CAPTION_PX, 2 * _CAPTION_PX, 3), _COLOURS_BGR[value])
        entries += [swatch, _caption(name, 6 * _CAPTION_PX)]
    key = np.hstack(entries)
    return np.hstack([key, _caption("", _COLUMNS * _TILE_WH[0] - key.shape[1])])


def _caption(text: str, width_px: int) -> np.ndarray:
    strip = np.full((_CAPTION_PX, width_px, 3), 255, np.uint8)
    cv2.putText(strip, text, (6, _CAPTION_PX - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return strip
