import numpy as np
import pytest

from voxatom import as_source
from voxatom.audio.decode import read
from voxatom.diarization.projection import Projection
from voxatom.diarization.segmenter import Segmenter, compressed, in_halves
from voxatom.diarization.windows import directions
from voxatom.features.spectra import power_spectra
from voxatom.tasks.segmentation import built_in_segmenter
from voxatom.tdnn.inputs import mel_powers


def segmented(samples, rate=16000):
    spectra = power_spectra(samples, rate)
    return built_in_segmenter()(mel_powers(spectra), spectra.energy > 0)


def test_speech_is_found_at_any_gain_and_at_a_telephone_s_rate(examples):
    wide, narrow = (read(as_source(examples / "lj-1.opus"), rate) for rate in (16000, 8000))
    (steps, embeddings), (quiet_steps, quiet) = segmented(wide), segmented(wide / 64)
    assert len(steps) > 200 and np.array_equal(steps, quiet_steps)
    np.testing.assert_allclose(embeddings, quiet, atol=1e-3 * np.abs(embeddings).max())
    assert len(np.setxor1d(steps, segmented(narrow, 8000)[0])) < 25


@pytest.mark.parametrize("length", [0, 500, 900, 16000])
def test_noise_of_any_length_has_no_speech(length, rng):
    steps, embeddings = segmented(rng.standard_normal(length))
    assert len(steps) == len(embeddings) == 0


def test_the_trained_module_and_the_segmenter_agree(rng):
    torch = pytest.importorskip("torch")
    from recipes.diarization.segmenter import Module

    module, powers = Module(), mel_powers(power_spectra(rng.standard_normal(16000), 16000))
    with torch.no_grad():
        expected = module(torch.from_numpy(compressed(in_halves(powers)))[None])[0].numpy()
    np.testing.assert_allclose(Segmenter.of(module.arrays()).outputs(powers), expected, atol=0.002)


def test_the_trained_module_and_the_projection_agree(rng):
    torch = pytest.importorskip("torch")
    from recipes.diarization.projection import Module

    module, hops = Module(rng.random(20, np.float32)), rng.standard_normal((9, 20), np.float32)
    with torch.no_grad():
        expected = directions(module(torch.from_numpy(hops)).numpy())
    np.testing.assert_allclose(Projection.of(module.arrays())(hops), expected, atol=0.002)


def test_a_microphone_s_colour_is_taken_out(rng):
    halves = rng.uniform(1, 2, (50, 2, 64))
    np.testing.assert_allclose(compressed(halves * rng.uniform(0.3, 3, 64)), compressed(halves), atol=0.002)
