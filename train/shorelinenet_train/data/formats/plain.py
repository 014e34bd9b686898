"""A folder of pictures beside a folder of masks: our own layout, MaSTr1325's and LaRS's."""

from collections import defaultdict
from pathlib import Path

from shorelinenet.core.images import list_images
from shorelinenet_train.data.formats.folder import Folder, Labelled, frame_key, read_frame_list

_LAYOUTS = (
    ("images", "masks"),
    ("images", "semantic_masks"),
    ("MaSTr1325_images_512x384", "MaSTr1325_masks_512x384"),
)


def find(folder: Folder) -> list[Labelled]:
    root = folder.root
    if splits := [split for split in (root / "train", root / "val") if _picture_and_mask_folders(split)]:
        return [
            frame
            for split in splits
            for frame in _pair_up(folder, split, split / "image_list.txt", is_held_back=split.name == "val")
        ]
    if not _picture_and_mask_folders(root):
        return []
    train_list, val_list = root / "train.txt", root / "val.txt"
    val = _pair_up(folder, root, val_list, is_held_back=True) if val_list.exists() else []
    train = _pair_up(folder, root, train_list if has_lists(root) else root / "image_list.txt", is_held_back=False)
    held_back = {frame.image_path for frame in val}
    if train_list.exists() and (shared := held_back & {frame.image_path for frame in train}):
        folder.problems.append(f"{min(shared)} is in both train.txt and val.txt: keep it in one")
    return [frame for frame in train if frame.image_path not in held_back] + val


def has_lists(root: Path) -> bool:
    return bool(_picture_and_mask_folders(root)) and ((root / "train.txt").exists() or (root / "val.txt").exists())


def _picture_and_mask_folders(root: Path) -> tuple[Path, Path] | None:
    layouts = ((root / images, root / masks) for images, masks in _LAYOUTS)
    return next((pair for pair in layouts if all(folder.is_dir() for folder in pair)), None)


def _by_key(folder: Path) -> dict[str, list[Path]]:
    paths = defaultdict(list)
    for path in list_images(folder):
        paths[frame_key(path.name)].append(path)
    return dict(paths)


def _pair_up(folder: Folder, split: Path, list_path: Path, is_held_back: bool) -> list[Labelled]:
    """The frames that `list_path` names, or all of them if there is no such file."""
    layout = _picture_and_mask_folders(split)
    assert layout
    image_folder, mask_folder = layout
    images, masks = _by_key(image_folder), _by_key(mask_folder)
    frames = []
    for key in read_frame_list(list_path) if list_path.exists() else images:
        found_masks = masks.get(key) or masks.get(f"{key}m")
        if key not in images:
            folder.problems.append(f"{list_path} names {key!r}, which is not in {image_folder}")
        elif not found_masks:
            folder.problems.append(f"{images[key][0]} has no mask in {mask_folder}")
        elif len(twins := max(images[key], found_masks, key=len)) > 1:
            folder.problems.append(f"{twins[0]} and {twins[1].name} share one name: rename or remove one")
        else:
            frames.append(Labelled(images[key][0], found_masks[0], is_held_back=is_held_back))
    return frames
