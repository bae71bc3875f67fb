"""The networks and the speech that `pull` can fetch, each pinned to its exact bytes."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Site:
    """A host, and the environment variable that may name a mirror of it."""

    address: str
    variable: str


@dataclass(frozen=True)
class Offer:
    title: str
    credit: str
    licence: str
    site: Site
    path: str
    size: int
    sha256: str

    @property
    def url(self) -> str:
        return f"{(os.environ.get(self.site.variable) or self.site.address).rstrip('/')}/{self.path}"


_HUB = Site("https://huggingface.co", "HF_ENDPOINT")
_OPENSLR = Site("https://www.openslr.org", "VOXATOM_OPENSLR")

DEFAULT_NETWORK = "campplus"

NETWORKS = {
    DEFAULT_NETWORK: Offer(
        "CAM++, trained on Chinese and English speakers",
        "3D-Speaker (Alibaba), exported by sherpa-onnx",
        "Apache 2.0",
        _HUB,
        "csukuangfj/speaker-embedding-models/resolve/0743f301363dec56491a490f6d6cbc9d67f9a3bf/"
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        28_281_164,
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    ),
    "resnet34": Offer(
        "ResNet34, trained on VoxCeleb2 with a large margin",
        "WeSpeaker",
        "CC BY 4.0",
        _HUB,
        "Wespeaker/wespeaker-voxceleb-resnet34-LM/resolve/f0c48c298fd835726c27956a5d617bad7115627e/"
        "voxceleb_resnet34_LM.onnx",
        26_530_309,
        "7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
    ),
}

SPEECH = Offer(
    "LibriSpeech dev-clean, 40 readers of English",
    "Panayotov, Chen, Povey and Khudanpur, OpenSLR 12",
    "CC BY 4.0",
    _OPENSLR,
    "resources/12/dev-clean.tar.gz",
    337_926_286,
    "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
)
