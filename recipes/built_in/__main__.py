"""Train the model that ships in the package: `python -m recipes.built_in`, from the repository's root.

It reads `speech`, `noise` and `rooms` in $VOXATOM_SHARED, needs the extra `train`, and resumes if stopped.
"""

import os
from dataclasses import replace
from pathlib import Path

import voxatom
from recipes.built_in import channels, corpora
from voxatom.models.names import BUILT_IN

CREDITS = [
    "LibriSpeech: Panayotov, Chen, Povey and Khudanpur, OpenSLR 12, CC BY 4.0",
    "speechocean762: Zhang et al., OpenSLR 101, free for commercial and non-commercial use",
    "AN4: Copyright Carnegie Mellon University, under its AN4 licence",
    "CREMA-D: Cao, Cooper and colleagues, under the Open Database License (ODbL) 1.0",
    "ASVspoof 2019: the ASVspoof consortium, ODC-By, from the University of Edinburgh's VCTK",
    "Arabic Speech Commands: Ghandoura, Hjabo and Al Dakkak, CC BY 4.0",
    "City and rain noise: gezortenplotz and alex36917 on Freesound, edited by Porrumentzio, CC BY",
    "Wind noise: felix.blume on Freesound, CC0. Other noises: the CC0 clips of ESC-10 (Piczak)",
    "Dishes and tap noise: Speech Commands (Warden, Google), CC BY 4.0",
    "Music: US Army Strings, public domain; Karissa Hobbs, Kevin MacLeod and Mihai Sorohan, CC BY 3.0",
    "Room responses: OpenAIR, public domain; Spokane Woman's Club, CC BY; itsmusician's IR-Library, MIT",
]


def main() -> None:
    speech = Path(os.environ.setdefault("VOXATOM_SHARED", "../shared")) / "speech"
    settings = {
        "audio.copies": channels.TRAINING,
        "tdnn.augmentations": channels.NETWORK,
        "wide.calibrate": channels.WIDE,
        "narrow.calibrate": channels.NARROW,
    }
    system, dev = Path(__file__).with_name("built-in.toml"), corpora.development(speech)
    model = voxatom.train(corpora.training(speech), system, dev=dev, settings=settings, skip_bad=True)
    replace(model, provenance=replace(model.provenance, credits=CREDITS)).save(BUILT_IN)


if __name__ == "__main__":
    main()
