"""Label every picture in some folders, for `make model`: python -m shorelinenet_train.commands.label_photos"""

import argparse
import shutil
import sys
from pathlib import Path

from tqdm import tqdm

from shorelinenet.commands import Parser, run_command
from shorelinenet.core.images import list_images, read_image
from shorelinenet_train.commands.evaluate import open_detector
from shorelinenet_train.data.mask_files import write_mask
from shorelinenet_train.models.teacher import sure_label


def _label_all(options: argparse.Namespace) -> int:
    paths = [path for folder in options.folders for path in list_images(folder) if not path.match(options.skip)]
    for folder in ("images", "masks"):
        (options.out / folder).mkdir(parents=True, exist_ok=True)
    with open_detector(options.large, None) as large, open_detector(options.fast, None) as fast:
        for path in tqdm(paths, "labelling"):
            mask_path = options.out / "masks" / f"{path.stem}.png"
            if not mask_path.exists():  # so that a stopped run goes on
                frame_bgr = read_image(path)
                scores = (detector.backend.infer(detector.input_for(frame_bgr)) for detector in (large, fast))
                shutil.copyfile(path, options.out / "images" / path.name)
                write_mask(sure_label(frame_bgr, *scores), mask_path)
    # All of them train: a model's own labels cannot validate it.
    (options.out / "train.txt").write_text("".join(f"{path.stem}\n" for path in paths), encoding="utf-8")
    return 0


if __name__ == "__main__":
    parser = Parser(prog="label_photos", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="of pictures, whose names must all differ")
    parser.add_argument("--large", type=Path, required=True, help="the model that labels")
    parser.add_argument("--fast", type=Path, required=True, help="the model whose small finds are left unsure")
    parser.add_argument("--skip", required=True, metavar="PATTERN", help="names to keep back")
    parser.add_argument("--out", type=Path, required=True, help="gets the data set")
    sys.exit(run_command(parser, _label_all, None))
