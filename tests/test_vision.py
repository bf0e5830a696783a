"""Decoding, segmenters and descriptors."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from skimage.measure import label

from scenedex_workers.stages.weights import load_backbone, local_weights
from scenedex_workers.vision import mpeg7
from scenedex_workers.vision.decode import PhotoError, decode
from scenedex_workers.vision.segment import canvas, segment
from scenedex_workers.vision.settings import Settings
from tests.scenes import scene

PHOTO, MASK = scene(0)
WHOLE = np.zeros((64, 64), np.uint16)


def encoded(image, format, **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def difference(data, expected=PHOTO):
    photo = decode(data, 120 * 160)
    assert (photo.width, photo.height) == (160, 120)
    return np.abs(np.asarray(photo.image, int) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "MPO"])
def test_formats(format):
    assert difference(encoded(PHOTO, format)) < 12


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_applied_once(format, orientation):
    turn = Image.Transpose
    stored = [
        turn.FLIP_LEFT_RIGHT,
        turn.ROTATE_180,
        turn.FLIP_TOP_BOTTOM,
        turn.TRANSPOSE,
        turn.ROTATE_90,
        turn.TRANSVERSE,
        turn.ROTATE_270,
    ]
    (exif := Image.Exif())[0x112] = orientation
    image = PHOTO.transpose(stored[orientation - 2]) if orientation > 1 else PHOTO
    assert difference(encoded(image, format, exif=exif)) < 12


def test_colour_modes():
    grey = PHOTO.convert("L")
    assert difference(encoded(PHOTO.convert("CMYK"), "JPEG")) < 12
    assert difference(encoded(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), "PNG"), grey) < 1
    assert (
        difference(encoded(Image.new("RGBA", (160, 120)), "PNG"), Image.new("RGB", (160, 120), "white")) == 0
    )


def test_too_many_pixels_are_refused_from_the_header():
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 2, 0, 0, 0)
    data = encoded(PHOTO, "PNG")
    with pytest.raises(PhotoError, match="more than 300 megapixels"):
        decode(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], 1000)


@pytest.mark.parametrize("settings", [Settings(), Settings(features="mpeg7"), Settings(segmenter="kmcc")])
def test_segments_are_connected_and_follow_edges(settings):
    copy = PHOTO.resize((320, 240))
    segments, truth = segment(copy, settings), MASK.repeat(2, 0).repeat(2, 1)
    assert segments.shape == canvas(copy, settings).size[::-1]
    assert label(segments + 1).max() == segments.max() + 1
    pure = sum(np.bincount(truth[segments == number]).max() for number in range(segments.max() + 1))
    assert pure / truth.size > 0.93


def test_kmcc_keeps_like_areas_apart_unless_they_touch():
    stripes = np.repeat(np.uint8([[200, 0, 0], [0, 0, 200], [200, 0, 0]]), 60, axis=0)[None].repeat(90, 0)
    regions = segment(Image.fromarray(stripes), Settings(segmenter="kmcc"))
    assert len({*regions[45, [20, 90, 160]]}) == 3 and regions[10, 90] == regions[80, 90]


def test_scalable_color_of_one_colour():
    # All falls in bin 0, and each of the eight Haar levels divides it by √2.
    (haar,) = mpeg7.scalable_color(np.zeros((64, 64, 3), np.uint8), WHOLE)
    expected = np.zeros(256)
    expected[0], expected[2 ** np.arange(8)] = 1 / 16, 2 ** -(np.arange(8, 0, -1) / 2)
    assert haar == pytest.approx(expected)


def test_homogeneous_texture_finds_a_grating_and_turns_with_it():
    grating = np.tile(128 + 50 * np.cos(np.pi * 0.375 * np.arange(64)), (64, 1)).astype(np.float32)
    across, down = (mpeg7.homogeneous_texture(each, WHOLE)[0] for each in (grating, grating.T))
    assert across[:2] == pytest.approx([128 / 32, 50 / 2**0.5 / 16], rel=1e-3)
    assert (divmod(across[2:32].argmax(), 6), divmod(down[2:32].argmax(), 6)) == ((1, 0), (1, 3))


def test_region_shape_ignores_place_turn_and_size():
    bar, square = np.zeros((2, 64, 64), np.uint16)
    bar[5:15, 5:45] = square[5:25, 5:25] = 1
    described = [
        mpeg7.region_shape(each)[1]
        for each in (bar, np.roll(bar.T, 9), bar.repeat(2, 0).repeat(2, 1), square)
    ]
    assert described[1] == pytest.approx(described[0]) and described[2] == pytest.approx(
        described[0], abs=0.08
    )
    assert described[3][1] == pytest.approx(0, abs=1e-9) and described[0][1] > 0.5  # The twofold term.


def test_edge_histogram_of_stripes():
    stripes = np.tile(np.float32([0, 255]), (64, 32))
    vertical, horizontal = (mpeg7.edge_histogram(each, WHOLE).reshape(16, 5) for each in (stripes, stripes.T))
    assert vertical[0] == pytest.approx([1, 0, 0, 0, 0], abs=0.01)
    assert horizontal[0] == pytest.approx([0, 1, 0, 0, 0], abs=0.01)


def test_the_quantised_backbone_follows_the_exact_one():
    from safetensors.numpy import load_file
    from skimage.data import astronaut

    from scenedex_workers.vision.backbone import Backbone
    from scenedex_workers.vision.backbone_graph import build_backbone

    weights = {name: array.astype(np.float32) for name, array in load_file(local_weights()).items()}
    photos = [Image.fromarray(astronaut()), Image.fromarray(astronaut()[:, ::-1])]
    exact = Backbone(build_backbone(weights, "fp32")).embed(photos, 150)
    rivals = {
        0.97: load_backbone(str(local_weights()), "cpu"),
        0.999: Backbone(build_backbone(weights, "fp16")),
    }
    for least, backbone in rivals.items():
        for ours, theirs in zip(backbone.embed(photos, 150), exact, strict=True):
            cosines = (
                (ours * theirs).sum(axis=2) / np.linalg.norm(ours, axis=2) / np.linalg.norm(theirs, axis=2)
            )
            assert cosines.mean() > least
