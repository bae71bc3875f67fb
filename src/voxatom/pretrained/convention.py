"""Which filterbank a network was trained on, as its metadata, its input and the settings tell.

sherpa-onnx's exports state it in their metadata. Those of WeSpeaker, 3D-Speaker and onnx-community have
none, and are known by the name of their input.
"""

import logging
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from voxatom.errors import VoxatomError
from voxatom.features.spectra import Window
from voxatom.pretrained.network import USE_ANOTHER, USUAL_BANDS, Network

log = logging.getLogger(__name__)

Family: TypeAlias = Literal["wespeaker", "3d-speaker"]
Rate: TypeAlias = Literal[8000, 16000]
T = TypeVar("T")


@dataclass(frozen=True)
class Convention:
    full_scale: float
    window: Window


CONVENTIONS: dict[Family, Convention] = {
    "wespeaker": Convention(32768, "hamming"),
    "3d-speaker": Convention(1, "povey"),
}
_RATES: tuple[Rate, ...] = (8000, 16000)
_INPUT_NAMES: dict[str, Family] = {
    "feats": "wespeaker",
    "input_features": "wespeaker",
    "feature": "3d-speaker",
}


def family_of(network: Network, setting: Family | Literal["auto"]) -> Family:
    """The metadata binds. The input's name is only a habit of the exporter, so the setting overrules it."""
    if stated := _stated(network, "framework", tuple(CONVENTIONS), "family", setting):
        return stated
    usual = _INPUT_NAMES.get(network.input_name)
    if setting != "auto":
        if usual not in (None, setting):
            log.warning(
                f'neural.family is "{setting}", but the input "{network.input_name}" is that of a {usual} '
                "network. Remove the setting, unless you exported the network yourself."
            )
        return setting
    if not usual:
        raise VoxatomError(
            f'neither metadata nor its input "{network.input_name}" tells which filterbank it expects. '
            'Set neural.family to "wespeaker" or "3d-speaker".'
        )
    return usual


def rate_of(network: Network, setting: Rate | Literal["auto"]) -> Rate:
    if stated := _stated(network, "sample_rate", _RATES, "sample_rate", setting):
        return stated
    if setting != "auto":
        return setting
    if network.bands != USUAL_BANDS:  # WeSpeaker's telephone recipe has 40, and its export has no metadata
        raise VoxatomError(
            f"it takes {network.bands} bands, as networks for 8 kHz often do, and does not state its sample "
            "rate. Set neural.sample_rate to 8000 or 16000."
        )
    return 16000


def check_metadata(network: Network, family: Family, dimension: int) -> None:
    """Refuse a network whose other metadata describes features or an output that it would not get or give."""
    unit_scale = str(int(CONVENTIONS[family].full_scale == 1))
    actual = {
        "normalize_samples": unit_scale,
        "normalize_features": unit_scale,  # the same, in sherpa-onnx's first exports of WeSpeaker
        # Exports of WeSpeaker leave this out, though those networks too were trained without the mean.
        "feature_normalize_type": "global-mean",
        "output_dim": str(dimension),
    }
    for key, value in actual.items():
        if (stated := network.metadata.get(key)) and stated != value:
            raise VoxatomError(
                f'its metadata has {key} = "{stated}", but as a {family} network it has "{value}". '
                f"{USE_ANOTHER} If this is one, correct its metadata."
            )


def _stated(network: Network, key: str, supported: tuple[T, ...], name: str, setting: object) -> T | None:
    """What the metadata has under `key`, which must be supported and agree with the setting `name`."""
    if not (text := network.metadata.get(key)):
        return None
    stated = next((value for value in supported if str(value) == text), None)
    if stated is None:
        raise VoxatomError(
            f'its metadata has {key} = "{text}", and voxatom supports only '
            f"{' and '.join(map(str, supported))}. Choose another network."
        )
    if setting not in ("auto", stated):
        raise VoxatomError(
            f'its metadata has {key} = "{text}", but neural.{name} is "{setting}". Remove that setting.'
        )
    return stated
