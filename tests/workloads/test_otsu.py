import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage.filters import threshold_otsu

from watsapi import InputError
from watsapi.workloads import frames
from watsapi.workloads.kernels import otsu
from watsapi.workloads.payloads import payloads_of

GREY = np.arange(256, dtype=np.uint8).reshape(16, 16)


def test_the_standard_library_kernel_agrees_with_scikit_image_on_all_generated_frames():
    generated = frames.generate(100)
    assert len(set(generated)) == 100
    for frame in generated:
        grey = np.frombuffer(frame, np.uint8).reshape(360, 480)
        mask = np.unpackbits(np.frombuffer(otsu.with_standard_library(frame), np.uint8))
        assert np.array_equal(mask, (grey > threshold_otsu(grey)).ravel())


@settings(max_examples=500)
@given(st.binary(min_size=1) | st.lists(st.integers(0, 6), min_size=1).map(bytes))
def test_the_two_kernels_agree_on_any_frame(frame):
    assert otsu.with_standard_library(frame) == otsu.with_scikit_image(frame)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.pgm", GREY),
        ("colour.PNG", np.dstack([GREY] * 3)),
        ("alpha.png", np.dstack([GREY] * 4)),
        ("deep.tiff", GREY.astype(np.uint16) * 257),
    ],
)
def test_a_users_image_becomes_grey_bytes_among_stray_files(scenario, write, name, pixels):
    folder = write("images/notes.txt", "").parent
    write("images/._hidden.png", "")
    Image.fromarray(pixels).save(folder / name)
    payloads = payloads_of(scenario(workload={"kernel": "otsu", "inputs": "images"}))
    payloads.load()
    assert payloads.items == [bytes(range(256))]
    assert (payloads.input_sizes, payloads.output_sizes) == ([256], [32])


def test_a_broken_image_is_named(scenario, write):
    write("images/broken.png", "not a picture")
    with pytest.raises(InputError, match=r"broken\.png: cannot be read as an image"):
        payloads_of(scenario(workload={"kernel": "otsu", "inputs": "images"}))
