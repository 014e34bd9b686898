"""The MODS data set, which only its own tool scores."""

from pathlib import Path

from tqdm import tqdm

from shorelinenet import Detector, ShorelineError
from shorelinenet.core.images import list_images, read_image
from shorelinenet_train.data.labels import MODD_RGB
from shorelinenet_train.evaluation.figures import Figures
from shorelinenet_train.evaluation.protocols.colour_masks import METHOD, write_colour_mask


def is_mods(root: Path) -> bool:
    return any(root.glob("sequences/*/frames"))


def write_mods_masks(detector: Detector, root: Path, masks_dir: Path | None) -> dict[str, Figures]:
    if masks_dir is None:
        raise ShorelineError(
            f"{root} is MODS, which its official tool scores: add --masks DIR to write what that reads"
        )
    folders = sorted(root.glob("sequences/*/frames"))
    left_frames = [path for folder in folders for path in list_images(folder) if not path.stem.endswith("R")]
    for path in tqdm(left_frames, "MODS", disable=None):
        mask = detector.detect(read_image(path)).mask
        write_colour_mask(mask, MODD_RGB, masks_dir / METHOD / path.parents[1].name / f"{path.stem}.png")
    return {"MODS masks": {"frames": len(left_frames)}}
