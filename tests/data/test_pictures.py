import shutil
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image
from samples import image_bytes

from tonari import datasets
from tonari.data import photos
from tonari.data.options import ReadOptions
from tonari.data.reading import read
from tonari.data.rows import Request

RAMP = np.tile(np.arange(0, 240, 20, dtype=np.uint8), (8, 1))


@pytest.fixture
def album(write, tmp_path):
    for number in (1, 2, 10):
        write(image_bytes(RAMP), f"album/01/{number}.png")
        write(image_bytes(RAMP[:, ::-1]), f"album/cat/{number}.PNG")
    return tmp_path / "album"


def test_folders_name_the_classes_and_stray_files_are_skipped(album, write):
    for name in (".DS_Store", "cat/Thumbs.db", "cat/._1.png", "__MACOSX/cat/1.png", "notes.txt"):
        write("stray", f"album/{name}")
    found = read(album)
    assert found.labels.tolist() == ["01"] * 3 + ["cat"] * 3
    assert found.file_names[:3].tolist() == ["01/1.png", "01/2.png", "01/10.png"]
    np.testing.assert_array_equal(found.features[0].reshape(found.layout.image_shape), RAMP)
    assert "notes.txt" in found.notices[0]


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_zip_is_read_in_place(album, tmp_path, is_wrapped):
    folders = (tmp_path, "album") if is_wrapped else (album,)
    archive = shutil.make_archive(tmp_path / "packed", "zip", *folders)
    before, found = set(tmp_path.rglob("*")), read(archive)
    np.testing.assert_array_equal(found.features, read(album).features)
    assert found.labels.tolist() == read(album).labels.tolist()
    assert set(tmp_path.rglob("*")) == before


def turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return image_bytes(np.rot90(RAMP).copy(), exif=exif)


ALIKE = {
    "rgb.png": lambda: image_bytes(RAMP, "RGB"),
    "rgba.png": lambda: image_bytes(RAMP, "RGBA"),
    "palette.gif": lambda: image_bytes(RAMP, "P", "GIF"),
    "cmyk.jpg": lambda: image_bytes(RAMP, "CMYK", "JPEG", quality=100),
    "deep.png": lambda: image_bytes(RAMP.astype(np.uint16) * 257),
    "ink.png": lambda: image_bytes(np.dstack([0 * RAMP] * 3 + [255 - RAMP])),
    "large.bmp": lambda: image_bytes(RAMP.repeat(5, 0).repeat(5, 1), kind="BMP"),
    "turned.png": turned,
}


@pytest.mark.parametrize("name", ALIKE)
def test_sizes_and_modes_are_brought_to_one(album, write, name):
    write(ALIKE[name](), f"album/01/{name}")
    found = read(album)
    assert found.layout.image_shape == RAMP.shape
    np.testing.assert_allclose(found.features[3].astype(int), RAMP.ravel(), atol=4)


def test_one_colour_image_keeps_colour_for_all(album, write):
    write(image_bytes(np.dstack([RAMP, 0 * RAMP, 0 * RAMP])), "album/cat/red.png")
    assert read(album).layout.image_shape == (8, 12, 3)
    assert read(album, Request(ReadOptions(image_size=6))).layout.image_shape == (4, 6, 3)


def test_train_and_test_folders_are_a_split(album, tmp_path):
    for part in ("train", "test"):
        shutil.copytree(album, tmp_path / "split" / part)
    found = read(tmp_path / "split")
    assert found.labels.tolist() == found.test.labels.tolist() == read(album).labels.tolist()


def test_a_flat_folder_serves_only_for_prediction(album):
    with pytest.raises(ValueError, match="no labels"):
        read(album / "cat")
    found = read(album / "cat", Request(is_labelled=False, like=read(album).layout))
    np.testing.assert_array_equal(found.features, read(album).features[3:])


def claiming(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    png = image_bytes(RAMP)
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"not an image", "damaged"),
        (image_bytes(RAMP)[:50], "Cannot read"),
        (claiming(13_000), "the limit is 150,000,000"),
        (claiming(100_000), "pixels"),
    ],
    ids=["text", "cut", "large", "huge"],
)
def test_a_bad_image_is_named(album, write, content, message):
    write(content, "album/cat/bad.png")
    with pytest.raises(ValueError, match=message) as raised:
        read(album)
    assert "cat/bad.png" in str(raised.value)


def test_the_noisy_digits_are_seeded_and_survive_their_archive(tmp_path):
    digits = datasets.noisy_digits()
    assert np.bincount(digits.y).tolist() == [100] * 4
    assert not np.array_equal(digits.X, datasets.noisy_digits(random_state=1).X)
    digits.save(tmp_path / "digits.zip")
    found = read(tmp_path / "digits.zip")
    np.testing.assert_array_equal(found.features, read("noisy-digits").features)
    assert found.labels.tolist() == [str(label) for label in digits.y]


def deep_album(write, convert, suffix="tiff"):
    """Two ramps, of which the second is dark."""
    for name, values in (("bright", RAMP), ("dark", RAMP // 20)):
        path = write(image_bytes(convert(values), kind=suffix.upper()), f"deep/{name}/1.{suffix}")
    return path.parents[1]


@pytest.mark.parametrize(
    ("dtype", "factor", "white", "suffix"),
    [
        (np.uint16, 1, 255, "tiff"),
        (np.uint16, 16, 4095, "png"),
        (np.uint16, 257, 65535, "tiff"),
        (np.int32, 4096, 2**20 - 1, "tiff"),
        (np.float32, 1 / 256, 1, "tiff"),
        (np.float32, 2**-20, 2**-12, "tiff"),
        (np.float32, 16, 4095, "tiff"),
    ],
)
def test_deep_images_share_one_scale_which_training_keeps(
    write, album, dtype, factor, white, suffix
):
    folder = deep_album(write, lambda values: values.astype(dtype) * dtype(factor), suffix)
    found = read(folder)
    np.testing.assert_array_equal(found.features / factor, [RAMP.ravel(), RAMP.ravel() // 20])
    assert found.layout.deep_range == (0, white)
    later = Request(is_labelled=False, like=found.layout)
    np.testing.assert_array_equal(read(folder / "dark", later).features, found.features[1:])
    np.testing.assert_allclose(read(album / "01", later).features[0], found.features[0], rtol=0.005)


def test_a_deep_image_for_a_model_of_8_bits(write, album):
    folder = deep_album(write, lambda values: values.astype(np.uint16) * 16) / "bright"
    like = read(album).layout
    found = read(folder, Request(is_labelled=False, like=like))
    np.testing.assert_allclose(found.features[0].astype(int), RAMP.ravel(), atol=1)
    first = read(folder, Request(is_labelled=False, like=replace(like, edition=1)))
    np.testing.assert_array_equal(first.features[0], np.rint(RAMP.ravel() * (16 / 257)))


def test_colour_of_16_bits(write):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content))
            + kind
            + content
            + struct.pack(">I", zlib.crc32(kind + content))
        )

    values = np.random.default_rng(0).integers(4096, size=(4, 5, 3))
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 5, 4, 16, 2, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    found = read(write(png, "deep/a/1.png").parents[1])
    np.testing.assert_array_equal(found.features[0], values.ravel())


def test_an_encoder_sees_deep_images_on_the_scale_of_their_set(write):
    def embed(some):
        decoded = [photos.decoded(each.content(), each.name, 64).convert("L") for each in some]
        return photos.Embedded(np.array(decoded), {})

    folder = deep_album(write, lambda values: values.astype(np.uint16) * 16)
    found = read(folder, Request(embed=embed))
    np.testing.assert_allclose(found.features.astype(int), [RAMP, RAMP // 20], atol=1)
    dark = read(folder / "dark", Request(is_labelled=False, like=found.layout, embed=embed))
    np.testing.assert_array_equal(dark.features, found.features[1:])
