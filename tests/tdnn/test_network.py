import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxatom.audio.augment import Augmentation
from voxatom.tdnn.channels import degraded, recorded, varied
from voxatom.tdnn.crops import Crops, speech_samples
from voxatom.tdnn.inputs import BANDS, compressed
from voxatom.tdnn.network import Convolution

odd, small = st.sampled_from([1, 3, 5]), st.integers(1, 3)


@given(st.integers(1, 9), st.integers(1, 7), odd, odd, small, small, small)
def test_a_convolution_equals_its_definition(steps, bands, taps, width, in_time, in_frequency, dilation):
    rng = np.random.default_rng(0)
    layer = rng.standard_normal((steps, bands, 2), np.float32)
    weights, bias = rng.standard_normal((taps, width, 2, 3), np.float32), np.float32([1, 2, 3])
    expected = np.tile(bias, (steps, bands, 1))
    for t, f, i, j in np.ndindex(steps, bands, taps, width):
        source = t + (i - taps // 2) * dilation, f + j - width // 2
        if 0 <= source[0] < steps and 0 <= source[1] < bands:
            expected[t, f] += layer[source] @ weights[i, j]
    found = Convolution(weights, bias, (in_time, in_frequency), dilation)(layer)
    np.testing.assert_allclose(found, expected[::in_time, ::in_frequency], atol=1e-4)


@pytest.mark.parametrize("length", [1, 7, 603])
def test_numpy_gives_what_pytorch_does(torch, rng, length):
    from voxatom.tdnn.module import Tdnn

    module = Tdnn(channels=24, blocks=3, dimensions=8)
    for _ in range(10):  # so that batch normalisation has statistics to fold
        module(3 * torch.randn(8, 40, BANDS))
    frames = rng.standard_normal((length, BANDS), np.float32)
    expected = module.eval()(torch.from_numpy(frames)[None])[0].detach().numpy()
    np.testing.assert_allclose(module.folded()(frames), expected, atol=1e-3)


def test_inputs_do_not_depend_on_the_gain(rng):
    powers = rng.lognormal(0, 4, (50, BANDS)).astype(np.float32)
    np.testing.assert_allclose(compressed(1e-6 * powers, 35), compressed(powers, 35), atol=1e-4)


@given(st.integers(0, 2**32))
def test_any_channel_gives_finite_frames(seed):
    rng = np.random.default_rng(seed)
    crops = rng.standard_normal((4, 120, 160), np.float32)
    crops[:, 40:80] = 0
    powers = recorded(crops, Augmentation(room=("none", "distant"), compress=(5, 35)).apply, rng)
    frames = compressed(degraded(varied(powers, rng), rng), 35)
    assert frames.shape == (4, 120, BANDS) and frames.dtype == np.float32 and np.isfinite(frames).all()


def test_a_crop_is_its_own_recording_however_short_at_the_speed_of_its_class(rng):
    lengths, speeds = np.array([5, 300, 40]), (0.8, 1, 1.25)
    hertz = np.repeat([500, 1500, 3000], lengths)[:, None]
    tones = np.sin(2 * np.pi * hertz * np.arange(160) / 16000).astype(np.float16)
    crops, classes = Crops(tones, lengths, np.arange(3), speeds).draw(120, 100, rng)
    assert set(classes) == set(range(9))
    found = np.abs(np.fft.rfft(crops.reshape(120, -1))).argmax(axis=1)
    np.testing.assert_allclose(found, np.outer([500, 1500, 3000], speeds).ravel()[classes], atol=1)


def test_only_the_samples_of_speech_are_kept_at_one_level():
    samples, mask = np.repeat(np.float32([0, 0.1, -0.1, 0]), 1600), np.zeros(38, bool)
    assert speech_samples(samples, 16000, mask).shape == (0, 160)
    mask[10:28] = True
    np.testing.assert_allclose(np.abs(speech_samples(samples, 16000, mask)), np.ones((18, 160)), atol=0.05)
