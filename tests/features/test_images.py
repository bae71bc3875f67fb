import numpy as np
import pytest
import soxr

from voxatom import as_source
from voxatom.audio.augment import Augmentation
from voxatom.audio.decode import read
from voxatom.features.images import below, mirror
from voxatom.features.spectra import power_spectra


@pytest.fixture(scope="module", params=["john", "lj"])
def speech(request, examples):
    return read(as_source(examples / f"{request.param}-1.opus"), 16000)[:64_000]


def crudely_resampled(samples, rate, method, factor=4):
    """Down to the rate by a good filter, up by the method, and then to 16 kHz by a good filter."""
    low = soxr.resample(samples, 16000, rate)
    places = np.arange(0, len(low) - 1, 1 / factor)
    held = low[places.astype(int)]
    high = {
        "hold": held,
        "linear": np.interp(places, np.arange(len(low)), low),
        "zeros": held * (np.diff(places.astype(int), prepend=-1) > 0),
    }
    return soxr.resample(high[method].astype(np.float32), rate * factor, 16000)


@pytest.mark.parametrize("method", ["hold", "linear", "zeros"])
@pytest.mark.parametrize("rate", [4000, 6000, 8000, 11025])
def test_the_old_nyquist_frequency_is_found_and_filtering_there_leaves_no_image(speech, rate, method):
    crude = crudely_resampled(speech, rate, method)
    assert mirror(power_spectra(crude, 16000)) == pytest.approx(rate / 2, abs=20)
    filtered = below(crude, 16000, rate / 2)
    assert len(filtered) == len(crude) and mirror(power_spectra(filtered, 16000)) is None


@pytest.mark.parametrize("method", ["hold", "linear", "zeros"])
def test_an_uneven_ratio_puts_images_in_the_true_band_too_so_the_mirror_may_be_lower(speech, method):
    assert mirror(power_spectra(crudely_resampled(speech, 11025, method, 16000 / 11025), 16000)) < 5530


@pytest.mark.parametrize("codec", ["mp3-low", "opus"])
def test_images_are_found_after_a_codec(speech, codec, rng):
    coded = Augmentation(codec=codec).apply(crudely_resampled(speech, 8000, "hold"), 16000, rng)
    assert mirror(power_spectra(coded, 16000)) == pytest.approx(4000, abs=20)


@pytest.mark.parametrize(("rate", "frame_ms"), [(16000, 20), (22050, 25), (48000, 25), (16000, 50)])
def test_neither_the_rate_nor_the_frames_matter(speech, rate, frame_ms):
    honest, crude = (
        mirror(power_spectra(soxr.resample(samples, 16000, rate), rate, frame_ms=frame_ms))
        for samples in (speech, crudely_resampled(speech, 8000, "hold"))
    )
    assert honest is None and crude == pytest.approx(4000, abs=25)


@pytest.mark.parametrize(
    "channel",
    [{"band": (300, 3400)}, {"codec": "opus-narrow"}, {"clip": 20}, {"speed": 1.4}, {"room": "distant"}],
)
def test_other_channels_show_no_mirror(speech, channel, rng):
    assert mirror(power_spectra(Augmentation(**channel).apply(speech, 16000, rng), 16000)) is None


@pytest.mark.parametrize("length", [0, 500, 16000])
def test_silence_shows_no_mirror(length):
    assert mirror(power_spectra(np.zeros(length, np.float32), 16000)) is None
