"""The LaRS data set and its semantic-segmentation metrics."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from shorelinenet import OBSTACLE, WATER, Detector, ShorelineError
from shorelinenet.core.images import list_images, read_image
from shorelinenet_train.data.datasets import Sample
from shorelinenet_train.data.labels import LARS_RGB
from shorelinenet_train.evaluation.figures import Figures, class_ious, confusion_matrix, f1_percent
from shorelinenet_train.evaluation.protocols.colour_masks import METHOD, write_colour_mask

_STATIC_OBSTACLE, _WATER = 1, 3
_DYNAMIC_CLASSES = (*range(11, 18), 19)
_COVERAGE = 0.7


def lars_split(root: Path) -> Path | None:
    """The split that LaRS's own rules apply to: one with panoptic masks, or the unlabelled test split."""
    unlabelled = (root / "image_list.txt").exists() and not any(root.glob("*masks"))
    return root if unlabelled else next((s for s in (root, root / "val") if (s / "panoptic_masks").is_dir()), None)


def _dilated(cells: np.ndarray, side_px: int) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), np.ones((side_px, side_px), np.uint8)) > 0


def count_frame(mask: np.ndarray, panoptic_rgb: np.ndarray) -> np.ndarray:
    """Found, false and missed obstacles, then right and all pixels along the water's edge."""
    classes = panoptic_rgb[..., 0]
    static, water, dynamic = classes == _STATIC_OBSTACLE, classes == _WATER, np.isin(classes, _DYNAMIC_CLASSES)
    segment_ids = panoptic_rgb.astype(np.int32) @ np.array([1, 256, 256**2], np.int32)
    claimed = (mask == OBSTACLE) & ~static
    instances = (segment_ids == segment_id for segment_id in np.unique(segment_ids[dynamic]))
    hits = [(claimed & _dilated(instance, 7)).sum() > _COVERAGE * instance.sum() for instance in instances]
    false = cv2.connectedComponents(((mask == OBSTACLE) & ~_dilated(~water, 21)).view(np.uint8))[0] - 1
    band = _dilated(static, 11) & _dilated(water, 11) & (static | water) & ~_dilated(dynamic, 7)
    right = (mask[band] == np.where(water[band], WATER, OBSTACLE)).sum()
    return np.array([sum(hits), false, len(hits) - sum(hits), right, band.sum()])


def evaluate_lars(detector: Detector, split: Path, masks_dir: Path | None) -> dict[str, Figures]:
    labelled = (split / "panoptic_masks").is_dir()
    if not labelled and masks_dir is None:
        raise ShorelineError(f"{split} has no labels: add --masks DIR to write what the LaRS server scores")
    if not (paths := list_images(split / "images")):
        raise ShorelineError(f"{split / 'images'} holds no images")
    counts, confusion = np.zeros(5, np.int64), np.zeros((4, 3), np.int64)
    for path in tqdm(paths, "LaRS", disable=None):
        mask, name = detector.detect(read_image(path)).mask, f"{path.stem}.png"
        if masks_dir:
            write_colour_mask(mask, LARS_RGB, masks_dir / METHOD / name)
        if labelled:
            label = Sample(path, split / "semantic_masks" / name, water_only=False).read_label()
            panoptic_rgb = read_image(split / "panoptic_masks" / name)[..., ::-1]
            if label.shape != panoptic_rgb.shape[:2]:
                raise ShorelineError(f"the semantic and panoptic masks of {path} differ in size")
            mask = cv2.resize(mask, label.shape[::-1], interpolation=cv2.INTER_NEAREST)
            counts += count_frame(mask, panoptic_rgb)
            confusion += confusion_matrix(label, mask)
    if not labelled:
        return {"LaRS masks": {"frames": len(paths)}}
    found, false, missed, right_px, band_px = counts.tolist()
    miou, f1 = float(np.nanmean(class_ious(confusion))), f1_percent(found, false, missed)
    figures: Figures = {"frames": len(paths), "miou": miou, "mu": 100 * right_px / band_px if band_px else None}
    figures |= {"tp": found, "fp": false, "fn": missed}
    figures["precision"] = 100 * found / (found + false) if found + false else None
    figures["recall"] = 100 * found / (found + missed) if found + missed else None
    return {"LaRS": figures | {"f1": f1, "q": None if f1 is None else miou * f1 / 100}}
