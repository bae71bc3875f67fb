import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import settings

import voxatom
from voxatom import as_source
from voxatom.audio.decode import read

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech, noise, rooms and scores that is kept outside the repository."""
    folder = Path(os.environ.get("VOXATOM_SHARED", ROOT.parent / "shared"))
    if not (folder / "speech").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no speech data in {folder}: set VOXATOM_SHARED")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXATOM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("VOXATOM_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("VOXATOM_REVISION", raising=False)
        patch.delenv("VOXATOM_MODEL", raising=False)
        yield


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def conversation(tmp_path_factory):
    """A WAV file: a second of silence, and then lj and john in four turns of 4 s."""
    lj, john = (read(as_source(ROOT / "examples" / f"{name}-2.opus"), 16000) for name in ("lj", "john"))
    turns = [voice[first : first + 64_000] for first in (0, 64_000) for voice in (lj, john)]
    path = tmp_path_factory.mktemp("conversation") / "talk.wav"
    soundfile.write(path, np.concatenate([np.zeros(16_000), *turns]), 16000)
    return path


@pytest.fixture(scope="session")
def tiny_corpus(tmp_path_factory):
    """A folder with `utterances.tsv`: 15 simulated speakers x 2 sessions x 3 WAV files, in two conditions."""
    return _simulate(tmp_path_factory.mktemp("train"), speeds=(0.8, 0.9, 1.0, 1.1, 1.2))


@pytest.fixture(scope="session")
def tiny_dev(tmp_path_factory):
    """12 other speakers, with `enroll.tsv` (first sessions) and `trials.tsv` (against the second)."""
    folder = _simulate(tmp_path_factory.mktemp("dev"), speeds=(0.84, 0.95, 1.05, 1.16))
    speakers = sorted(path.name for path in folder.iterdir() if path.is_dir())
    enrolments = [f"{s}\t{s}-1-{part}" for s in speakers for part in range(3)]
    trials = [
        f"{model}\t{s}-2-{part}\t{'target' if s == model else 'nontarget'}"
        for model in speakers
        for s in speakers
        for part in range(3)
    ]
    (folder / "enroll.tsv").write_text("\n".join(["model\tutterance", *enrolments, ""]))
    (folder / "trials.tsv").write_text("\n".join(["model\ttest\tlabel", *trials, ""]))
    return folder


@pytest.fixture(scope="session")
def small_system(tmp_path_factory):
    """A TOML file of a system that trains on `tiny_corpus` in about a second."""
    path = tmp_path_factory.mktemp("system") / "small.toml"
    path.write_text(
        "[audio]\nsegment_seconds = 0\n[speech]\n[mfcc]\n[ubm]\ngaussians = 16\n[supervector]\n[cosine]\n"
        "[calibrate]\nrounds = 10\n"
    )
    return path


@pytest.fixture(scope="session")
def small_model(small_system, tiny_corpus, tiny_dev):
    """The file of that system, trained and calibrated."""
    path = small_system.with_suffix(".voxatom")
    voxatom.train(tiny_corpus, small_system, dev=tiny_dev, out=path, jobs=1)
    return path


@pytest.fixture(scope="session")
def browser(examples, tmp_path_factory):
    """Chromium, whose fake microphone plays one of the examples."""
    from selenium import webdriver

    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    microphone = tmp_path_factory.mktemp("microphone") / "john.wav"
    soundfile.write(microphone, *soundfile.read(examples / "john-2.opus"))
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    flags = ["headless", "disable-gpu", "disable-background-networking", "use-fake-ui-for-media-stream"]
    flags += ["use-fake-device-for-media-stream", f"use-file-for-fake-audio-capture={microphone}"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):  # Chromium has no sandbox for root
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def _simulate(folder, speeds):
    """Each example voice at each speed is one speaker, and each of its two passages one session."""
    rows = ["utterance\tpath\tspeaker\tsession\tgender\tcondition"]
    for clip in sorted((ROOT / "examples").glob("*.opus")):
        voice, session = clip.stem.split("-")
        samples, rate = soundfile.read(clip, dtype="float32")
        for speed in speeds:
            speaker = f"{voice}{round(100 * speed)}"
            (folder / speaker / session).mkdir(parents=True)
            for part, piece in enumerate(np.array_split(soxr.resample(samples, rate * speed, 16000), 3)):
                name = f"{speaker}-{session}-{part}"
                path = f"{speaker}/{session}/{name}.wav"
                soundfile.write(folder / path, 0.8 * piece, 16000)
                labels = "m" if voice == "john" else "f", "microphone" if part == 2 else "telephone"
                rows.append("\t".join([name, path, speaker, session, *labels]))
    (folder / "utterances.tsv").write_text("\n".join([*rows, ""]))
    return folder
