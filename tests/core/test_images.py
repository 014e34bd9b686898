import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from rig.pictures import picture
from shorelinenet import ShorelineError
from shorelinenet.core.images import list_images, read_image

SIZE_WH = 97, 55


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


FORMS = {
    "jpeg": lambda image: saved(image, "JPEG", quality=95),
    "progressive": lambda image: saved(image, "JPEG", quality=95, progressive=True),
    "cmyk": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "turned left": lambda image: saved(image.rotate(90, expand=True), "JPEG", quality=95, exif=exif(6)),
    "turned right": lambda image: saved(image.rotate(-90, expand=True), "JPEG", quality=95, exif=exif(8)),
    "upside down": lambda image: saved(image.rotate(180), "JPEG", quality=95, exif=exif(3)),
    "with a trailer": lambda image: saved(image, "JPEG", quality=95) + b"a phone's motion clip",
    "with a thumbnail": lambda image: saved(image, "JPEG", quality=95, comment=saved(image.resize((8, 8)), "JPEG")),
    "stereo": lambda image: saved(image, "MPO", quality=95, save_all=True, append_images=[image.rotate(180)]),
    "padded by a webcam": lambda image: saved(image, "JPEG", quality=95)[:-2] + b"\x55" * 12 + b"\xff\xd9",
    "padded with zeros": lambda image: saved(image, "JPEG", quality=95)[:-2] + bytes(500) + b"\xff\xd9",
    "png": lambda image: saved(image, "PNG"),
    "alpha": lambda image: saved(image.convert("RGBA"), "PNG"),
    "palette": lambda image: saved(image.quantize(256), "PNG"),
    "16-bit": lambda image: cv2.imencode(".png", np.array(image)[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "16-bit tiff": lambda image: cv2.imencode(".tif", np.array(image)[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "bmp": lambda image: saved(image, "BMP"),
    "tiff": lambda image: saved(image, "TIFF"),
    "cmyk tiff": lambda image: saved(image.convert("CMYK"), "TIFF"),
    "webp": lambda image: saved(image, "WEBP", quality=95),
    "lossless webp": lambda image: saved(image, "WEBP", lossless=True),
    "extended webp": lambda image: saved(image, "WEBP", quality=95, exif=exif(1)),
}


def in_form(form):
    return FORMS[form](Image.fromarray(picture(0, SIZE_WH)[..., ::-1]))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_as_its_clean_twin(tmp_path, form):
    path = tmp_path / "Bâteau 船 1.JPG"
    path.write_bytes(in_form(form))
    assert np.abs(read_image(path).astype(int) - picture(0, SIZE_WH)).mean() < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_has_the_very_pixels_that_opencv_gives(tmp_path, orientation):
    path = tmp_path / "a.jpg"
    path.write_bytes(saved(Image.fromarray(picture(0, SIZE_WH)), "JPEG", exif=exif(orientation)))
    assert np.array_equal(read_image(path), cv2.imread(str(path)))


DAMAGE = {
    "ends early": lambda data, at: data[:at] + b"\xff\xd9",
    "ends in zeros": lambda data, at: data[:at] + bytes(4 * len(data)) + b"\xff\xd9",
    "has a hole": lambda data, at: data[:at] + bytes(300) + data[at + 300 :],
    "lacks a stretch": lambda data, at: data[:at] + data[at + 300 :],
    "repeats a stretch": lambda data, at: data[: at + 300] + data[at:],
    "runs into the next": lambda data, at: data[:at] + data,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}], ids=str)
def test_a_jpeg_that_a_decoder_would_paint_over_is_refused(tmp_path, damage, options):
    data, path = saved(Image.fromarray(picture()), "JPEG", quality=95, **options), tmp_path / "a.jpg"
    complaints = []
    for at in np.random.default_rng(0).integers(700, len(data) - 400, 50):
        path.write_bytes(DAMAGE[damage](data, at))
        try:
            read_image(path)
        except ShorelineError as error:
            complaints.append(str(error))
    assert set(complaints) == {f"{path} is cut short or damaged: copy it again"}
    # JPEG has no checksum, so a stretch can go unnoticed if the decoder ends with the right number of blocks.
    assert len(complaints) >= (48 if "stretch" in damage else 50)


def test_a_clear_sky_in_a_fitted_code_is_no_hole(tmp_path):
    bgr = picture(0, (1280, 720))
    bgr[:600] = 200
    cv2.imwrite(str(tmp_path / "a.jpg"), bgr, [cv2.IMWRITE_JPEG_OPTIMIZE, 1, cv2.IMWRITE_JPEG_QUALITY, 20])
    assert bytes(64) in (tmp_path / "a.jpg").read_bytes()
    assert np.array_equal(read_image(tmp_path / "a.jpg"), cv2.imread(str(tmp_path / "a.jpg")))


def test_grey_reads_as_three_equal_channels(tmp_path):
    grey = picture()[..., 1]
    cv2.imwrite(str(tmp_path / "a.png"), grey)
    assert (read_image(tmp_path / "a.png") == grey[..., None]).all()


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")
@pytest.mark.parametrize("form", ["jpeg", "progressive", "with a thumbnail", "png", "bmp", "tiff", "webp"])
def test_a_file_cut_anywhere_is_refused(tmp_path, form):
    data, path = in_form(form), tmp_path / "cut.jpg"
    for length in [*range(40), *np.random.default_rng(0).integers(40, len(data) - 4, 30)]:
        path.write_bytes(data[:length])
        with pytest.raises(ShorelineError, match=r"cut\.jpg"):
            read_image(path)


@pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin", "ignore:::PIL.Image")
@pytest.mark.parametrize("form", ["jpeg", "png", "bmp", "tiff", "extended webp"])
def test_a_damaged_header_gives_a_picture_or_our_own_error(tmp_path, form):
    rng, path, refused = np.random.default_rng(1), tmp_path / "a.png", 0
    for _ in range(100):
        data = np.frombuffer(in_form(form), np.uint8).copy()
        data[rng.integers(0, 200, 4)] = rng.integers(0, 256, 4)
        data.tofile(path)
        try:
            assert read_image(path).shape[2] == 3
        except ShorelineError:
            refused += 1
    assert refused


def test_a_huge_picture_is_refused_from_its_header_alone(tmp_path):
    data = in_form("png")
    header = b"IHDR" + struct.pack(">II", 30000, 20000) + data[24:29]
    (tmp_path / "a.png").write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(ShorelineError, match="30000x20000, beyond the limit"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(
    "names",
    [
        ["a.png", "frame2.JPG", "Frame3.jpg", "frame10.jpg", "g.jfif", "h.MPO", "é.webp"],
        ["6.9.png", "7.25.png", "7.5.png"],
    ],
)
def test_listing_is_in_natural_order_without_litter(tmp_path, names):
    for name in [*names, ".DS_Store", "._frame2.JPG", "Thumbs.db"]:
        (tmp_path / name).touch()
    (tmp_path / "folder.jpg").mkdir()
    assert [path.name for path in list_images(tmp_path)] == names
