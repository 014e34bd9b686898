"""The MODD2 data set: its raw left frames, scored at the standard and the paper's raised size threshold."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError
from tqdm import tqdm

from shorelinenet import WATER, Detector, ShorelineError
from shorelinenet.core.images import read_image
from shorelinenet_train.data.labels import MODD_RGB
from shorelinenet_train.evaluation.figures import Figures, f1_percent
from shorelinenet_train.evaluation.protocols.colour_masks import METHOD, write_colour_mask
from shorelinenet_train.evaluation.protocols.modd2_scoring import RAISED_MIN_AREA_PX, STANDARD_MIN_AREA_PX, score_frame

_SEQUENCE_NAME = re.compile(r"(\w+)-\d+-(\d+)-(\d+)")


def is_modd2(root: Path) -> bool:
    return (root / "video_data").is_dir()


def _frames(root: Path) -> Iterator[tuple[int, str, str, str]]:
    """Sequence number, sequence name, session and file stem of each scored frame."""
    names = (_SEQUENCE_NAME.fullmatch(path.name) for path in sorted((root / "video_data").iterdir()))
    for number, name in enumerate(filter(None, names), 1):
        for frame in range(int(name[2]) + 1, int(name[3]) + 1):
            yield number, name[0], name[1], f"{frame:08d}L"


def _read_annotation(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with path.open("rb") as file:
            annotations = loadmat(file, simplify_cells=True)["annotations"]
        edge, obstacles = (np.asarray(annotations[key], float) for key in ("sea_edge", "obstacles"))
        return edge.reshape(-1, 2), obstacles.reshape(-1, 4)
    except (MatReadError, KeyError, ValueError) as error:
        raise ShorelineError(f"{path} is not a MODD2 annotation: {error}") from error


def evaluate_modd2(detector: Detector, root: Path, masks_dir: Path | None) -> dict[str, Figures]:
    if not (frames := list(_frames(root))):
        raise ShorelineError(f"{root / 'video_data'} holds no sequence named like kope67-00-00004500-00005050")
    thresholds = (STANDARD_MIN_AREA_PX, RAISED_MIN_AREA_PX)
    results = np.zeros((len(thresholds), len(frames), 4))
    hulls = {
        session: read_image(root / "USV_parts_masks" / f"{session}_L.png")[..., 0] for session in {f[2] for f in frames}
    }
    for index, (number, sequence, session, stem) in enumerate(tqdm(frames, "MODD2", disable=None)):
        scene = detector.detect(read_image(root / "video_data" / sequence / "frames" / f"{stem}.jpg"))
        if masks_dir:
            write_colour_mask(scene.mask, MODD_RGB, masks_dir / f"seq{number:02d}" / METHOD / f"{stem}_pred.png")
        mask = scene.mask.copy()
        mask[cv2.resize(hulls[session], scene.size_wh, interpolation=cv2.INTER_NEAREST) > 0] = WATER
        annotation = _read_annotation(root / "annotationsV2" / sequence / "ground_truth" / f"{stem}.mat")
        for row, min_area_px in zip(results, thresholds, strict=True):
            row[index] = score_frame(mask, *annotation, scene.size_wh, min_area_px)
    return {f"MODD2, from {area_px} px": _pooled(row) for area_px, row in zip(thresholds, results, strict=True)}


def _pooled(scores: np.ndarray) -> Figures:
    found, false, missed = scores[:, 1:].sum(axis=0).astype(int).tolist()
    return {
        "frames": len(scores),
        "edge_error_px": float(scores[:, 0].mean()),
        "edge_deviation_px": float(scores[:, 0].std(ddof=1)) if len(scores) > 1 else None,
        "tp": found,
        "fp": false,
        "fn": missed,
        "f": f1_percent(found, false, missed),
    }
