"""The channels that the built-in model learns from, and the others that it is calibrated on.

Calibration has to meet channels that training did not, as users will bring them. The noises restaurant,
exercise-bike and train, the celesta and the living room are in neither, nor is any kind of artefact in
`UNFITTED` or `BLIND` of `recipes.card.channels`: the model card tests with those.
"""

from typing import Any

from recipes.built_in.corpora import MOODS, SENTENCES

Copy = dict[str, Any]

CROWD = "$VOXATOM_SHARED/speech/train"
TELEPHONE = (300, 3400)


def noise(name: str) -> str:
    return f"$VOXATOM_SHARED/noise/{name}.ogg"


def music(name: str) -> str:
    return f"$VOXATOM_SHARED/noise/music/{name}.opus"


def room(name: str) -> str:
    return f"$VOXATOM_SHARED/rooms/{name}.flac"


def shared(*channels: Copy) -> list[Copy]:
    """A copy of some of the speech for each channel, in which every speaker has that one channel."""
    return [{"of": "read", "one_channel": True, "share": 0.3} | channel for channel in channels]


_NOISES = ["coloured"] * 3 + ["hvac", "crowd", "crowd", *map(noise, ("dishes", "tap", "wind"))]
_SOUNDS = [
    *_NOISES[2:],
    "hum",
    *["$VOXATOM_SHARED/noise/more"] * 3,
    *map(music, ("song", "strings", "trumpet")),
]
_ROOMS = ["simulated", "distant", room("basement"), *["$VOXATOM_SHARED/rooms/more"] * 3]
_HISS = {"noise": ["coloured", "hvac"], "snr": (10, 30)}
_PROCESSED = [
    {"share": 0.25, "noise": "coloured", "snr": (10, 35), "denoiser": "subtraction"},
    {"share": 0.25, "denoiser": "afftdn", **_HISS},
    {"share": 0.2, "compress": (5, 35)},
    {"share": 0.15, "gate": (8, 25)},
    {"share": 0.2, "clip": (6, 24)},
    {"share": 0.25, "codec": ["mp3-low", "mp3-low", "aac", "bluetooth", "mp3"]},
]

# The network hears each group of crops through one of these. The slow codecs and denoisers are rare.
NETWORK = [
    *[{}] * 34,
    *[{"room": _ROOMS}] * 30,
    *[{"room": _ROOMS + ["none"] * 12, "noise": _SOUNDS, "snr": (5, 24), "crowd": CROWD}] * 20,
    *[{"compress": (5, 35)}, {"compress": (5, 35), "room": _ROOMS, **_HISS}, {"clip": (8, 26)}] * 2,
    *[{"denoiser": "subtraction", **_HISS}] * 3,
    *[{"denoiser": "afftdn", **_HISS}] * 2,
    *[{"band": (250, 3600), "codec": ["gsm", "g726", "g726", "opus-narrow"]}] * 3,
    *[{"codec": ["mp3-low", "aac-low", "aac-low", "aac"]}] * 2,
]

# For the supervectors and the cohorts. The system names the first seven copies, and their conditions.
_LINE = {"codec": ["none", "none", "mu-law", "gsm", "g726", "opus-narrow"], "condition": "telephone"}
_OTHER_VOICES = {"speed": (0.85, 1.15, 1.3), "new_speakers": True, "share": 0.2}
TRAINING = [
    {},
    {"filter": "random", "band": (250, 3600), **_LINE},
    _OTHER_VOICES | {"condition": "warped"},
    _OTHER_VOICES | {"condition": "warped telephone", "band": TELEPHONE},
    _OTHER_VOICES | {"condition": "degraded", "speed": 0.94, "room": _ROOMS},
    _OTHER_VOICES
    | {"condition": "degraded", "speed": 1.06, "noise": _NOISES, "snr": (6, 20), "crowd": CROWD},
    _OTHER_VOICES | {"condition": "degraded", "speed": 0.97, "denoiser": ["afftdn", "subtraction"], **_HISS},
    {"share": 0.15, "band": (370, 3150), **_LINE},
    {"share": 0.5, "filter": "random", "room": _ROOMS},
    {"share": 0.5, "filter": "random", "noise": _SOUNDS, "snr": (3, 28), "crowd": CROWD},
    *(channel | {"share": channel["share"] / 2} for channel in _PROCESSED),
    *({"share": 0.04, "band": band} for band in [(0, 5000), (0, 5600), (0, 6200), (0, 6600), (280, 8000)]),
]

_SHORT = {"seconds": (1.5, 5), "share": 0.8}
_MICROPHONE = {"filter": "random"}

# Each of these is drawn once, and all the development speakers share it.
_IN_ROOMS = [
    *({"room": room(name)} for name in ("bedroom", "church", "hall")),
    *({"room": room(name), **_MICROPHONE} for name in ("bedroom", "church")),
    *({"room": "simulated"}, {"room": "distant"}, {"room": "$VOXATOM_SHARED/rooms/more"}) * 2,
    *({"room": kind, **_MICROPHONE} for kind in ("simulated", "distant", "$VOXATOM_SHARED/rooms/more") * 3),
]
_IN_NOISE = [
    *({"noise": noise(name), "snr": snr} for name in ("city", "rain") for snr in (10, 20)),
    *({"noise": "crowd", "crowd": CROWD, "snr": snr} for snr in (8, 12, 18)),
    *({"noise": "coloured", "snr": snr} for snr in (8, 12, 16, 20, 24, 28)),
    *({"noise": "$VOXATOM_SHARED/noise/more", "snr": snr} for snr in (10, 18)),
    {"noise": music("jazz"), "snr": 12},
    {"noise": "hvac", "snr": 10},
    {"noise": "crowd", "crowd": CROWD, "snr": 12, "room": "simulated", **_MICROPHONE},
    {"noise": "coloured", "snr": 20, "room": "distant", **_MICROPHONE},
]
_WITH_ARTEFACTS = [
    *({"codec": codec} for codec in ("mp3-low", "aac-low", "bluetooth", "opus")),
    *({"noise": "coloured", "snr": snr, "denoiser": "afftdn"} for snr in (12, 17, 22, 28)),
    *({"noise": noise(name), "snr": 15, "denoiser": "subtraction"} for name in ("city", "rain")),
    *({"gate": decibels} for decibels in (10, 18)),
    *({"compress": decibels} for decibels in (15, 25, 35)),
    *({"clip": decibels} for decibels in (14, 24)),
    {"noise": "tone", "snr": 15},
    {"noise": "hum", "snr": 15},
    *({"speed": speed, "new_speakers": True} for speed in (0.8, 1.25, 1.4)),
    {"announcement": "examples/lj-1.opus"},
]
_FILTERED = [*[_MICROPHONE] * 3, {"band": (0, 6500)}, {"band": (220, 8000)}]


def _unfamiliar(**channel: Any) -> list[tuple[float, Copy]]:
    """Impostors who share a corpus, a sentence or a mood, each with how often it is drawn."""
    weights = {"spelled": 6, "spelled at length": 8, "arabic": 4, "acted at length": 6}
    weights |= dict.fromkeys(SENTENCES + MOODS, 1)
    copies = [(weight, {"of": name, **channel}) for name, weight in weights.items()]
    return [*copies, (3, {"of": "arabic", "seconds": (2, 8), **channel})]


def _calibration(*weighted: tuple[float, Copy]) -> dict[str, Any]:
    return {"weights": [weight for weight, _ in weighted], "copies": [copy for _, copy in weighted]}


WIDE = _calibration(
    (48, {"of": "read"}),
    (16, {"of": "read", **_SHORT}),
    *((1.5, copy) for copy in shared(*_IN_ROOMS, *_IN_NOISE, *_WITH_ARTEFACTS, *_FILTERED)),
    *_unfamiliar(),
)

_CODECS = ("g726", "opus-narrow", "gsm", "g723.1", "aac")
_BANDS = [(400, 3500), (370, 3800), (450, 3500), (340, 3500), (250, 3100), (400, 3200), (0, 3900)]
_FAULTS = (_IN_ROOMS + _IN_NOISE + _WITH_ARTEFACTS)[::3]

NARROW = _calibration(
    (20, {"of": "read", "band": TELEPHONE, "codec": "a-law"}),
    (8, {"of": "read", "band": TELEPHONE, **_SHORT}),
    (12, {"of": "read", "share": 0.6}),
    *((3, copy) for copy in shared(*({"band": TELEPHONE, "codec": codec} for codec in _CODECS))),
    *((3, copy) for copy in shared(*({"band": band} for band in _BANDS), {"codec": "mp3"})),
    *(
        (2, copy)
        for copy in shared(*({"band": band, "codec": "g726", **_MICROPHONE} for band in _BANDS[::2]))
    ),
    *((1, copy) for copy in shared(*({"band": TELEPHONE} | fault for fault in _FAULTS))),
    *((1, copy) for copy in shared({"noise": "coloured", "snr": 5}, {"noise": "coloured", "snr": 15})),
    *_unfamiliar(band=TELEPHONE, codec=["mu-law", "gsm"]),
)
