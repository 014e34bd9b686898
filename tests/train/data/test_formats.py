"""One set of polygons, written the way that each tool writes them."""

import base64
import itertools
import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as run_lengths

from shorelinenet import OBSTACLE, SKY, WATER, ShorelineError
from shorelinenet_train.commands import evaluate
from shorelinenet_train.data.class_names import ClassNames
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.data.labels import IGNORE, NOT_WATER

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # inside pycocotools

WIDTH, HEIGHT = 97, 61
NAMES = ["buoy", "Sky", "water"]
SPLITS = {"a": "train", "b.v2": "train", "c": "valid"}


def polygons_of(frame):
    """From the lowest layer up. The land between sky and water is left unpainted."""
    rng = np.random.default_rng(list(frame.encode()))
    skyline, shore, (x, y) = rng.integers(15, 22, 2), rng.integers(26, 32, 2), rng.integers((5, 36), (80, 50))
    shapes = [
        ("Sky", [(0, 0), (WIDTH, 0), (WIDTH, skyline[0]), (0, skyline[1])]),
        ("water", [(0, shore[0]), (WIDTH, shore[1]), (WIDTH, HEIGHT), (0, HEIGHT)]),
        ("buoy", [(x, y), (x + 6, y + 1), (x + 3, y + 7)]),
        ("buoy", [(40, 24), (50, 24), (50, 35), (40, 35)]),
    ]
    return [(name, np.array(points)) for name, points in shapes]


def drawn(shapes, values):
    canvas = np.zeros((HEIGHT, WIDTH, *np.shape(next(iter(values.values())))), np.uint8)
    for name, points in shapes:
        cv2.fillPoly(canvas, [points.astype(np.int32)], np.atleast_1d(values[name]).tolist())
    return canvas


def true_label(frame):
    return drawn(polygons_of(frame), {"buoy": OBSTACLE, "Sky": SKY, "water": WATER})


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))


def put_picture(folder, frame):
    put(folder / f"{frame}.jpg", np.uint8([(60, 70, 50), (40, 90, 120), (190, 210, 240)])[true_label(frame)])


def write_plain(root):
    for frame in SPLITS:
        put_picture(root / "images", frame)
        put(root / f"masks/{frame}.png", true_label(frame))
    put(root / "val.txt", "c")


def as_polygon(shape):
    return [shape[1].ravel().tolist()]


def as_compressed_runs(shape):
    encoded = run_lengths.encode(np.asfortranarray(drawn([shape], {shape[0]: 1})))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def as_runs(shape):
    pixels = [0, *drawn([shape], {shape[0]: 1}).ravel("F")]
    counts = [len(list(run)) for _, run in itertools.groupby(pixels)]
    return {"size": [HEIGHT, WIDTH], "counts": [counts[0] - 1, *counts[1:]]}


def write_coco(root, encode=as_polygon, pictures="images/{split}", labels="annotations/instances_{split}.json"):
    for split in set(SPLITS.values()):
        frames = [frame for frame in SPLITS if SPLITS[frame] == split]
        document = {"categories": [{"id": 3 + i, "name": name} for i, name in enumerate(NAMES)]}
        document["images"] = [{"id": f, "file_name": f"{f}.jpg", "width": WIDTH, "height": HEIGHT} for f in frames]
        document["annotations"] = [
            {"image_id": frame, "category_id": 3 + NAMES.index(shape[0]), "segmentation": encode(shape)}
            for frame in frames
            for shape in reversed(polygons_of(frame))  # COCO keeps no order
        ]
        put(root / labels.format(split=split), document)
        for frame in frames:
            put_picture(root / pictures.format(split=split), frame)


def write_yolo(root, layout="{kind}/{split}", names="names:\n  0: buoy\n  1: Sky\n  2: water\n"):
    put(root / "data.yaml", f"train: ../train/images\n{names}")
    for frame, split in SPLITS.items():
        put_picture(root / layout.format(kind="images", split=split), frame)
        rows = (
            " ".join([str(NAMES.index(name)), *(f"{share:.6f}" for share in (points / (WIDTH, HEIGHT)).ravel())])
            for name, points in polygons_of(frame)
        )
        put(root / layout.format(kind="labels", split=split) / f"{frame}.txt", "\r\n".join(rows))


def write_labelme(root, more_shapes=(), rename=str):
    for frame, split in SPLITS.items():
        put_picture(root / split, frame)
        shapes = [{"label": rename(n), "points": p.tolist(), "shape_type": "polygon"} for n, p in polygons_of(frame)]
        document = {"shapes": [*shapes, *more_shapes], "imagePath": f"..\\old\\{frame}.jpg"}
        put(root / split / f"{frame}.json", document | {"imageWidth": WIDTH, "imageHeight": HEIGHT})


def write_cvat(root, masks="SegmentationClass", pictures="JPEGImages"):
    colours = {"buoy": (250, 50, 83), "Sky": (128, 0, 0), "water": (0, 128, 0)}
    lines = ["{}:{},{},{}::\n".format(name, *colour) for name, colour in colours.items()]
    put(root / "labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\n" + "".join(lines))
    put(root / ("val.txt" if masks == "masks" else "ImageSets/Segmentation/Validation.txt"), "c\n")
    for frame in SPLITS:
        put_picture(root / pictures, frame)
        put(root / masks / f"{frame}.png", drawn(polygons_of(frame), colours))
        put(root / f"SegmentationObject/{frame}.png", true_label(frame))


def write_roboflow_masks(root):
    for frame, split in SPLITS.items():
        put_picture(root / split, frame)
        put(root / split / "_classes.csv", "Pixel Value, Class\n0, background\n1, buoy\n2, Sky\n3, water")
        put(root / split / f"{frame}_mask.png", drawn(polygons_of(frame), {"buoy": 1, "Sky": 2, "water": 3}))


WRITERS = {
    "plain": write_plain,
    "coco": write_coco,
    "coco-rle": lambda root: write_coco(root, as_compressed_runs),
    "cvat-coco-rle": lambda root: write_coco(root, as_runs),
    "roboflow-coco": lambda root: write_coco(root, pictures="{split}", labels="{split}/_annotations.coco.json"),
    "yolo": write_yolo,
    "roboflow-yolo": lambda root: write_yolo(root, "{split}/{kind}", f"names: {NAMES}"),
    "labelme": write_labelme,
    "cvat": write_cvat,
    "cvat-in-a-folder": lambda root: write_cvat(root / "task 7"),
    "plain-with-label-map": lambda root: write_cvat(root, "masks", "images"),
    "roboflow-masks": write_roboflow_masks,
}


@pytest.mark.parametrize("tool", WRITERS)
def test_every_format_gives_the_same_labels_and_split(tmp_path, tool):
    WRITERS[tool](tmp_path)
    data_set = open_data_set(tmp_path)
    assert [[sample.image_path.stem for sample in part] for part in (data_set.train, data_set.val)] == [
        ["a", "b.v2"],
        ["c"],
    ]
    for sample in data_set.train + data_set.val:
        assert np.array_equal(sample.read_label(), true_label(sample.image_path.stem))


def test_every_format_gives_the_same_figures(tmp_path):
    for tool, write in WRITERS.items():
        write(tmp_path / tool)
    arguments = [f"--data={tmp_path / tool}" for tool in WRITERS]
    assert evaluate.main([*arguments, "--split", "all", "--threads", "1", "--out", str(tmp_path)]) == 0
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert figures["plain"]["objects"] >= 3
    assert all(figures[tool] == figures["plain"] for tool in WRITERS)


def test_other_names_are_asked_for_and_then_read(tmp_path, capsys):
    write_labelme(tmp_path, rename=lambda name: {"water": "Open sea", "Sky": "cloud"}.get(name, name))
    command = ["--data", str(tmp_path), "--threads", "1", "--out", str(tmp_path / "out")]
    assert evaluate.main(command) == 1
    assert "(it has Open sea, buoy, cloud): say which is, as in --classes" in capsys.readouterr().err
    assert evaluate.main([*command, "--classes", "open_sea=water,cloud=sky"]) == 0
    sample = open_data_set(tmp_path, ClassNames({"open sea": "water", "cloud": "sky"})).val[0]
    assert np.array_equal(sample.read_label(), true_label("c"))


def test_where_nobody_drew_sky_the_background_is_only_not_water(tmp_path):
    write_labelme(tmp_path, rename=lambda name: "_background_" if name == "Sky" else name)
    assert np.array_equal(open_data_set(tmp_path).val[0].read_label(), np.where(true_label("c") == 1, 1, NOT_WATER))


def test_labelmes_other_shapes_and_a_pond_inside_land(tmp_path):
    patch = base64.b64encode(cv2.imencode(".png", np.uint8([[1, 0], [1, 1]]))[1]).decode()
    shapes = [
        {"label": "boat", "shape_type": "rectangle", "points": [[96, 60], [90, 52]]},
        {"label": "__ignore__", "shape_type": "circle", "points": [[10, 8], [13, 8]]},
        {"label": "bird", "shape_type": "mask", "points": [[30, 5], [31, 6]], "mask": patch},
        {"label": "water", "shape_type": "rectangle", "points": [[44, 25], [46, 26]]},
    ]
    write_labelme(tmp_path, shapes)
    label = open_data_set(tmp_path).val[0].read_label()
    assert (label[52:, 90:] == OBSTACLE).all()
    assert label[8, 6:9].tolist() == [SKY, IGNORE, IGNORE]
    assert label[5:7, 30:32].tolist() == [[OBSTACLE, SKY], [OBSTACLE, OBSTACLE]]
    assert label[25, 43:45].tolist() == [OBSTACLE, WATER]


def test_a_frame_that_nobody_has_drawn_on_is_not_taught_as_a_wall(tmp_path, caplog):
    write_yolo(tmp_path)
    put(tmp_path / "labels/train/a.txt", "")
    assert [sample.image_path.stem for sample in open_data_set(tmp_path).train] == ["b.v2"]
    assert "a.jpg is left out" in caplog.text


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


COCO_FILE = "annotations/instances_valid.json"


@pytest.mark.parametrize(
    ("tool", "spoil", "message"),
    [
        ("coco", lambda root: put(root / COCO_FILE, '{"images": ['), r"valid\.json is damaged"),
        ("coco", lambda root: replace_in(root / COCO_FILE, "file_name", "file"), "lacks 'file_name'"),
        ("coco", lambda root: replace_in(root / COCO_FILE, "segmentation", "area"), "not as detection boxes"),
        ("coco", lambda root: replace_in(root / COCO_FILE, '"height": 61', '"height": 122'), "drawn on 97x122"),
        ("coco", lambda root: shutil.copy(root / COCO_FILE, root / "copy.json"), "label the same picture"),
        ("cvat-coco-rle", lambda root: replace_in(root / COCO_FILE, '"counts": [', '"counts": [9, '), "not fill"),
        ("cvat", lambda root: shutil.rmtree(root / "JPEGImages"), "export the labels with their images"),
        ("cvat", lambda root: (root / "labelmap.txt").unlink(), r"has no labelmap\.txt"),
        ("cvat", lambda root: replace_in(root / "labelmap.txt", "250,50,83", "9,9,200"), r"holds \[\(250, 50, 83"),
        ("yolo", lambda root: (root / "data.yaml").unlink(), r"add the export's data\.yaml"),
        ("yolo", lambda root: put(root / "labels/valid/c.txt", "7 0 0 1 0 1 1"), "uses class 7"),
        ("yolo", lambda root: put(root / "labels/valid/c.txt", "2 0 30 97 30 97 61"), "from 0 to 1"),
        ("yolo", lambda root: [put(p, "2 .5 .5 .1 .1") for p in root.glob("labels/*/*")], "not as detection boxes"),
        ("labelme", lambda root: replace_in(root / "valid/c.json", "polygon", "cuboid"), "unknown type 'cuboid'"),
        ("roboflow-masks", lambda root: replace_in(root / "valid/_classes.csv", "1, buoy", ""), r"holds \[1\]"),
    ],
)
def test_a_faulty_export_is_refused_with_the_cause(tmp_path, tool, spoil, message):
    WRITERS[tool](tmp_path)
    spoil(tmp_path)
    with pytest.raises(ShorelineError, match=message):
        open_data_set(tmp_path)


def test_the_fingerprint_follows_the_labels_and_not_their_files(tmp_path):
    write_plain(tmp_path / "plain")
    write_yolo(tmp_path / "yolo")
    before = open_data_set(tmp_path / "plain").fingerprint
    assert open_data_set(tmp_path / "yolo").fingerprint == before
    put(tmp_path / "plain/masks/c.png", true_label("a"))
    assert open_data_set(tmp_path / "plain").fingerprint != before
