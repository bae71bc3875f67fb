import numpy as np
import pytest

from voxatom import as_source
from voxatom.audio.decode import read
from voxatom.diarization.segmenter import Segmenter, compressed, step_powers
from voxatom.features.spectra import power_spectra
from voxatom.tasks.segmentation import built_in_segmenter


def segmented(samples, rate=16000):
    spectra = power_spectra(samples, rate)
    return built_in_segmenter()(spectra, spectra.energy > 0)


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

    torch.manual_seed(0)
    module, spectra = Module(), power_spectra(rng.standard_normal(16000), 16000)
    with torch.no_grad():
        module.layers[-1].bias[0] = 9
        expected = module(torch.from_numpy(compressed(step_powers(spectra)))[None])[0, :, 2:].numpy()
    _, embeddings = Segmenter.of(module.arrays())(spectra, spectra.energy > 0)
    np.testing.assert_allclose(embeddings, expected, atol=0.002)
