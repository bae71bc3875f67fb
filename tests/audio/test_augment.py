import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from voxatom.audio.augment import Augmentation, filters, noises, rooms
from voxatom.audio.augment.codecs import CODECS
from voxatom.errors import VoxatomError

RATE = 16_000
EVERYTHING = Augmentation(
    room="simulated", noise=("hvac", "coloured"), snr=(5, 20), filter="random", band=(200, 3600), codec="gsm"
)


def seeded(seed=0):
    return np.random.default_rng(seed)


def buzz(seconds=2.0, rate=RATE):
    """A voice-like sound whose pitch glides, so that it matches itself at one lag only."""
    times = np.arange(round(seconds * rate)) / rate
    phase = 2 * np.pi * (100 * times + 25 * times**2)
    return (0.05 * sum(np.sin(k * phase) / k**0.5 for k in range(1, 16))).astype(np.float32)


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def spectrum(samples):
    hertz, power = signal.welch(samples, RATE, nperseg=256, detrend=False)
    return hertz, 10 * np.log10(power + 1e-30)


@pytest.fixture
def white(rng):
    return 0.1 * rng.standard_normal(4 * RATE, np.float32)


@pytest.fixture
def hiss(tmp_path, white):
    soundfile.write(tmp_path / "hiss.wav", white[:RATE], RATE)
    return tmp_path / "hiss.wav"


def test_nothing_is_on_by_default(white, rng):
    assert np.array_equal(Augmentation().apply(white, RATE, rng), white)


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, voxatom.audio.augment; sys.exit(bool({'scipy', 'av', 'soundfile'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_settings_make_a_round_trip():
    assert msgspec.json.decode(msgspec.json.encode(EVERYTHING), type=Augmentation) == EVERYTHING
    assert msgspec.toml.decode("speed = [0.9, 1]", type=Augmentation) == Augmentation(speed=[0.9, 1])


def test_the_seed_alone_decides_the_result_in_any_thread():
    samples = buzz()

    def run(seed):
        return EVERYTHING.apply(samples, RATE, seeded(seed))

    with ThreadPoolExecutor(3) as threads:
        first, again, other = threads.map(run, [1, 1, 2])
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
    assert np.array_equal(samples, buzz())


@given(length=st.sampled_from([0, 1, 7, 399, 4001]), rate=st.sampled_from([8000, 16_000, 44_100]))
def test_any_length_and_rate_is_kept(length, rate):
    result = EVERYTHING.apply(seeded().standard_normal(length), rate, seeded(length))
    assert (result.shape, result.dtype) == ((length,), np.float32)
    assert np.isfinite(result).all()


@given(length=st.integers(1, 9000), taps=st.integers(1, 3000), share=st.floats(0, 1))
def test_block_convolution_is_convolution(length, taps, share):
    samples, response = seeded(1).standard_normal(length, np.float32), seeded(2).random(taps, np.float32)
    delay = int(share * (taps - 1))
    expected = np.convolve(samples, response)[delay:][:length]
    np.testing.assert_allclose(filters.convolve(samples, response, delay), expected, atol=1e-3)


def test_speed_moves_pitch_and_length(rng):
    faster = Augmentation(speed=1.25).apply(np.sin(2 * np.pi * 1000 * np.arange(RATE) / RATE), RATE, rng)
    hertz, level = spectrum(faster)
    assert (len(faster), hertz[level.argmax()]) == (0.8 * RATE, 1250)


def test_truncation_keeps_a_stretch_and_spares_short_audio(rng):
    ramp = np.arange(4 * RATE, dtype=np.float32)
    pieces = [Augmentation(seconds=(1, 2)).apply(ramp, RATE, rng) for _ in range(5)]
    assert all(RATE <= len(piece) <= 2 * RATE and (np.diff(piece) == 1).all() for piece in pieces)
    assert len({piece[0] for piece in pieces}) == 5
    assert len(Augmentation(seconds=10).apply(ramp, RATE, rng)) == len(ramp)
    assert len(Augmentation(seconds=1, speed=1.25).apply(ramp, RATE, rng)) == RATE


@pytest.mark.parametrize("kind", ["hvac", "coloured", "crowd", "recorded"])
def test_snr_is_that_of_the_speech_whatever_the_pauses(kind, hiss, rng):
    speech = buzz()
    padded = np.pad(speech, 3 * RATE)
    augmentation = Augmentation(noise=hiss if kind == "recorded" else kind, snr=7, crowd=hiss)
    added = augmentation.apply(padded, RATE, rng) - padded
    assert decibels(speech) - decibels(added) == pytest.approx(7, abs=0.1)


def test_a_crowd_holds_its_talkers_equally_loud(tmp_path, rng):
    for hertz, level in [(500, 0.5), (2000, 0.01)]:
        tone = level * np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE)
        soundfile.write(tmp_path / f"{hertz}.wav", tone * rng.choice([-1, 1], 50).repeat(320), RATE)
    augmentation = Augmentation(noise="crowd", snr=-30, crowd=tmp_path)
    hertz, level = spectrum(augmentation.apply(buzz(), RATE, rng))
    assert level[hertz == 500] == pytest.approx(level[hertz == 2000], abs=4)
    assert level[hertz == 500] > level[hertz == 4000] + 20


def test_hvac_rumbles(rng):
    hertz, level = spectrum(noises.steady(noises.COLOURS["hvac"], 4 * RATE, RATE, rng, rng))
    assert level[hertz == 250] > level[hertz == 4000] + 10


def test_a_channel_keeps_its_colour_and_changes_its_stretch_of_noise(white, rng):
    augmentation = Augmentation(room="simulated", noise="coloured", snr=-20, filter="random")
    channel = augmentation.draw(rng)
    first, second = channel.apply(white, RATE, rng), channel.apply(white, RATE, rng)
    other = augmentation.apply(white, RATE, rng)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.2
    assert np.std(spectrum(first)[1] - spectrum(second)[1]) < 1
    assert np.std(spectrum(first)[1] - spectrum(other)[1]) > 2


def test_a_measured_room_adds_its_echo_without_delay(tmp_path, white, rng):
    response = np.zeros(2000)
    response[[500, 1300]] = 0.4, 0.8
    soundfile.write(tmp_path / "echo.wav", response, RATE, "FLOAT")
    expected = white + 2 * np.pad(white, (800, 0))[: len(white)]
    result = Augmentation(room=tmp_path).apply(white, RATE, rng)
    np.testing.assert_allclose(result, expected * white.std() / expected.std(), atol=1e-3)


def test_simulated_rooms_vary_within_their_stated_range(rng):
    tails = [rooms.simulate(RATE, rng)[1:] for _ in range(40)]
    ratios = [-10 * np.log10(tail @ tail) for tail in tails]
    assert -6.01 < min(ratios) < -2 and 8 < max(ratios) < 12.01
    assert all(decibels(tail[50:][:400]) - decibels(tail[-400:]) > 45 for tail in tails)


def test_a_band_passes_its_inside_alone(white, rng):
    hertz, level = spectrum(Augmentation(band=(500, 3400)).apply(white, RATE, rng))
    gain = level - spectrum(white)[1]
    assert np.abs(gain[(hertz > 700) & (hertz < 3200)]).max() < 0.1
    assert gain[(hertz < 250) | (hertz > 3700)].max() < -45


@pytest.mark.parametrize("name", CODECS)
def test_codecs_damage_audio_but_keep_its_timing_and_level(name, rng):
    samples = buzz() / 100
    result = Augmentation(codec=name).apply(samples, RATE, rng)
    assert (result.shape, result.dtype) == (samples.shape, np.float32)
    assert abs(signal.correlate(result, samples).argmax() - (len(samples) - 1)) <= 2
    assert decibels(result) == pytest.approx(decibels(samples), abs=2)
    assert -50 < decibels(result - samples) - decibels(samples) < -2


def test_lists_are_choices(hiss, rng):
    augmentation = Augmentation(noise=["none", "hvac", hiss.parent], snr=10, codec=["gsm", "none"])
    channels = [augmentation.draw(rng) for _ in range(40)]
    assert {channel.noise for channel in channels} == {"none", "hvac", hiss}
    assert {channel.codec for channel in channels} == {"none", "gsm"}


def test_files_are_listed_through_variables_and_never_stale(hiss, monkeypatch, white):
    monkeypatch.setenv("NOISES", str(hiss.parent))
    augmentation = Augmentation(noise="$NOISES/hiss.wav", snr=0)
    assert augmentation.files() == [hiss]
    before = augmentation.apply(white, RATE, seeded())
    soundfile.write(hiss, buzz(), RATE)
    assert not np.allclose(before, augmentation.apply(white, RATE, seeded()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"codec": "amr"}, "Choose from: mu-law"),
        ({"noise": "hvac"}, "set snr"),
        ({"snr": 10}, "set noise"),
        ({"noise": "hvac", "snr": (20, 5)}, "swap"),
        ({"noise": "hvac", "snr": np.nan}, "between"),
        ({"speed": 0}, "between"),
        ({"band": (0.3, 3.4)}, "in Hz"),
        ({"band": (9000, 12_000)}, "above all"),
        ({"noise": "colored", "snr": 5}, '"coloured"'),
        ({"room": "$NO_SUCH_VARIABLE/a.wav"}, "variable NO_SUCH_VARIABLE"),
        ({"noise": "crowd", "snr": 5}, "set crowd"),
    ],
)
def test_bad_settings_name_the_remedy(settings, message, white, rng):
    with pytest.raises(VoxatomError, match=message):
        Augmentation(**settings).apply(white, RATE, rng)


@given(st.integers(0, 2**32))
def test_compression_brings_loud_and_quiet_together_at_the_same_level(seed):
    uneven = np.concatenate([buzz(), 0.1 * buzz()])
    compressed = Augmentation(compress=35).apply(uneven, RATE, seeded(seed))
    loud, quiet = (decibels(half[RATE // 2 : -RATE // 2]) for half in np.split(compressed, 2))
    assert 0 < loud - quiet < 10.5 and compressed.dtype == np.float32
    assert decibels(compressed) == pytest.approx(decibels(uneven), abs=0.01)


def test_a_gate_silences_the_quiet_and_clipping_flattens_the_loud(rng):
    uneven = np.concatenate([buzz(), 0.1 * buzz()])
    gated, clipped = (Augmentation(**{effect: 10}).apply(uneven, RATE, rng) for effect in ("gate", "clip"))
    np.testing.assert_allclose(gated[400:RATE], uneven[400:RATE], atol=1e-6)
    np.testing.assert_allclose(gated[-RATE:], 0, atol=1e-6)
    assert np.abs(clipped).max() == pytest.approx(np.abs(uneven).max() / 10**0.5)
    assert np.array_equal(clipped[-RATE:], uneven[-RATE:])
