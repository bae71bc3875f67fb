"""LibriSpeech as OpenSLR packs it: a part's speaker/chapter/*.flac, beside SPEAKERS.TXT."""

import re
import tarfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from voxatom.audio.source import Source
from voxatom.data.corpus import Corpus
from voxatom.data.text import open_bytes
from voxatom.data.utterances import Utterance, gender_of
from voxatom.errors import VoxatomError

SPEAKERS = "SPEAKERS.TXT"

_RECORDING = re.compile(r"((\d+)-(\d+)-\d+)\.flac")
_MOST_BYTES = 1 << 22  # of a recording or of the list of speakers, neither of which reaches a third of this
_MOST_RECORDINGS = 2000


def genders(lines: Iterable[str]) -> dict[str, str]:
    """Each speaker's gender, from the lines of SPEAKERS.TXT."""
    rows = (line.split("|") for line in lines if not line.startswith(";"))
    return {row[0].strip(): gender_of(row[1].strip()) for row in rows if len(row) > 1}


def with_genders(corpus: Corpus, listing: bytes) -> Corpus:
    known = genders(listing.decode(errors="replace").splitlines())
    return Corpus(tuple(replace(u, gender=u.gender or known.get(u.speaker, "")) for u in corpus), corpus.name)


def read_sample(archive: Path, *, each_chapter: int) -> Corpus:
    """The first recordings of each chapter in a part's archive, held in memory. Nothing is unpacked."""
    utterances: list[Utterance] = []
    counts: Counter[tuple[str, str]] = Counter()
    listing = b""
    try:
        with open_bytes(archive) as file, tarfile.open(fileobj=file, mode="r:gz") as members:
            for member in members:
                name = member.name.rpartition("/")[2]
                if not (
                    member.isfile() and member.size < _MOST_BYTES and (part := members.extractfile(member))
                ):
                    continue
                if name == SPEAKERS:
                    listing = part.read()
                elif (found := _RECORDING.fullmatch(name)) and len(utterances) < _MOST_RECORDINGS:
                    stem, speaker, chapter = found.groups()
                    counts[speaker, chapter] += 1
                    if counts[speaker, chapter] <= each_chapter:
                        audio = Source(part.read(), name=f"{archive}, {name}")
                        utterances.append(Utterance(stem, audio, speaker, chapter))
    except tarfile.TarError as error:
        raise VoxatomError(f"{archive} is not a whole .tar.gz file ({error}). Fetch it again.") from None
    if not utterances:
        raise VoxatomError(f"{archive} is not a part of LibriSpeech. Unpack it, and give the folder.")
    return with_genders(Corpus(tuple(utterances), str(archive)), listing)
