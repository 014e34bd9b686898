import cv2
import numpy as np
import pytest
from PIL import Image

from shorelinenet import ShorelineError
from shorelinenet.core.images import read_image
from shorelinenet_train.data.datasets import open_data_set, with_validation
from shorelinenet_train.data.labels import IGNORE, LARS_RGB, MODD_RGB, NOT_WATER

LABEL = np.repeat(np.array([2, 0, 1, 1], np.uint8), 6)[:, None].repeat(32, axis=1)


def make_set(root, names=("a", "b"), mask=None, images="images", masks="masks", suffix=""):
    for folder in (images, masks):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for seed, name in enumerate(names):
        picture = np.random.default_rng(seed).integers(0, 255, (24, 32, 3), np.uint8)
        Image.fromarray(picture).save(root / images / f"{name}.jpg")
        (mask or Image.fromarray(LABEL)).save(root / masks / f"{name}{suffix}.png")
    return root


def stems(samples):
    return [sample.image_path.stem for sample in samples]


def paletted(indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.array(colours, np.uint8).tobytes())
    return image


@pytest.mark.parametrize(
    "mask",
    [
        Image.fromarray(LABEL).convert("RGB"),
        Image.fromarray(LABEL).convert("RGBA"),
        Image.fromarray(LABEL.astype(np.uint16)),
        Image.fromarray(np.array(LARS_RGB, np.uint8)[LABEL]),
        Image.fromarray(np.array(MODD_RGB, np.uint8)[LABEL]),
        paletted(LABEL, [(9, 9, 200), (7, 70, 7), (1, 2, 3)]),
        paletted(LABEL, [(0, 0, 0), (128, 128, 128), (255, 255, 255)]),
        paletted(2 - LABEL, LARS_RGB[::-1]),
        paletted(2 - LABEL, [(2, 2, 2), (1, 1, 1), (0, 0, 0)]),
    ],
)
def test_masks_as_tools_save_them_read_alike(tmp_path, mask):
    assert np.array_equal(open_data_set(make_set(tmp_path, mask=mask)).train[0].read_label(), LABEL)


@pytest.mark.parametrize("dry_wet", [np.uint8([0, 1]), np.uint8([0, 255]), np.uint16([0, 65535]), np.bool_([0, 1])])
def test_water_only_masks_do_not_call_the_sky_land(tmp_path, dry_wet):
    mask = Image.fromarray(dry_wet[(LABEL == 1).astype(int)])
    label = open_data_set(make_set(tmp_path, mask=mask)).train[0].read_label()
    assert np.array_equal(label, np.where(LABEL == 1, 1, NOT_WATER))


def test_the_official_mastr_and_lars_layouts(tmp_path):
    make_set(tmp_path / "m", images="MaSTr1325_images_512x384", masks="MaSTr1325_masks_512x384", suffix="m")
    assert stems(open_data_set(tmp_path / "m").train) == ["a", "b"]
    with_ignore = Image.fromarray(np.where(LABEL == 0, 255, LABEL).astype(np.uint8))
    make_set(tmp_path / "lars/train", "ab", with_ignore, masks="semantic_masks")
    make_set(tmp_path / "lars/val", "c", masks="semantic_masks")
    lars = open_data_set(tmp_path / "lars")
    assert (stems(lars.train), stems(lars.val)) == (["a", "b"], ["c"])
    assert lars.train[0].read_label()[6, 0] == IGNORE


@pytest.mark.parametrize("text", ["é 1\nv1.2", "\ufeffé 1\r\n\r\nv1.2 \r\n", "images\\e\u0301 1.JPG\n# note\nv1.2.jpg"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_lists_as_editors_save_them(tmp_path, text, encoding):
    make_set(tmp_path, ["é 1", "v1.2", "other"])
    (tmp_path / "images/._other.jpg").write_bytes(b"junk")
    (tmp_path / "val.txt").write_bytes(text.encode(encoding))
    data_set = open_data_set(tmp_path)
    assert (stems(data_set.train), stems(data_set.val)) == (["other"], ["é 1", "v1.2"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "masks/b.png").unlink(), r"b\.jpg has no mask"),
        (lambda root: Image.fromarray(LABEL + 5).save(root / "masks/b.png"), r"b\.png holds unknown values \[5, 6, 7"),
        (
            lambda root: Image.fromarray(LABEL[1:]).save(root / "masks/b.png"),
            r"b\.png is 32x23, but its image is 32x24",
        ),
        (lambda root: Image.new("RGB", (32, 24), (1, 2, 3)).save(root / "masks/b.png"), r"b\.png holds colours"),
        (lambda root: (root / "masks/b.png").write_bytes(b""), r"b\.png cannot be read"),
        (lambda root: (root / "images/b.jpg").write_bytes(b""), r"b\.jpg"),
        (lambda root: Image.fromarray(LABEL).save(root / "images/b.png"), "share one name"),
        (lambda root: (root / "val.txt").write_text("zz"), "names 'zz'"),
        (lambda root: (root / "val.txt").write_text("a\né", encoding="cp1252"), "save it as UTF-8"),
        (lambda root: make_set(root, mask=Image.fromarray(np.uint8([0, 2, 1])[LABEL])), "look swapped"),
        (lambda root: make_set(root, mask=Image.fromarray(LABEL != 1)), "look swapped"),
        (lambda root: [(root / f"{split}.txt").write_text("a") for split in ("train", "val")], "in both"),
    ],
)
def test_faults_are_named_before_training(tmp_path, spoil, message):
    spoil(make_set(tmp_path))
    with pytest.raises(ShorelineError, match=message):
        open_data_set(tmp_path)


def test_a_split_keeps_look_alikes_on_one_side(tmp_path):
    make_set(tmp_path, [f"f{index}" for index in range(1, 41)])
    for copy, original in ((35, 34), (38, 3)):
        brighter = cv2.add(read_image(tmp_path / f"images/f{original}.jpg"), (3, 3, 3, 0))
        cv2.imwrite(str(tmp_path / f"images/f{copy}.jpg"), brighter)
    data_set = with_validation(open_data_set(tmp_path))
    assert stems(data_set.val) == ["f36", "f37", "f39", "f40"]
    assert len(data_set.train) == 36
