"""Every stage, under the name that presets call it by. A stage's module is imported when it is first used."""

from importlib import import_module
from typing import Any

from voxatom.systems.stage import Stage

STAGES = {
    # precomputed arrays
    "stored-features": "front_end.stored.StoredFeatures",
    "stored-vectors": "front_end.stored.StoredVectors",
    # audio to frames
    "audio": "front_end.audio.Audio",
    "speech": "front_end.speech.Vad",
    "mfcc": "front_end.speech.Mfcc",
    # speech to vectors
    "tdnn": "embeddings.tdnn.Tdnn",
    "neural": "embeddings.neural.Neural",
    # frames to statistics
    "ubm": "embeddings.gmm.Ubm",
    "statistics": "embeddings.gmm.BaumWelch",
    # statistics to statistics
    "decimate-statistics": "embeddings.projection.DecimateStatistics",
    # statistics to vectors
    "supervector": "embeddings.gmm.Supervector",
    "occupancy": "embeddings.gmm.Occupancy",
    "ivector": "embeddings.ivectors.Ivector",
    "simplified-ivector": "embeddings.ivectors.SimplifiedIvector",
    "jfa": "embeddings.jfa.JointFactors",
    # vectors to vectors
    "lda": "embeddings.compensation.Lda",
    "wccn": "embeddings.compensation.Wccn",
    "low-rank-wccn": "embeddings.compensation.LowRankWccn",
    "nap": "embeddings.compensation.Nap",
    "common-nap": "embeddings.compensation.CommonNap",
    "whiten": "embeddings.compensation.Whiten",
    "join": "embeddings.projection.Join",
    "project": "embeddings.projection.Project",
    "decimate": "embeddings.projection.Decimate",
    "dictionary": "embeddings.dictionaries.LearnedDictionary",
    "omp": "embeddings.dictionaries.Omp",
    "t-omp": "embeddings.dictionaries.TotalVariabilityOmp",
    "block-omp": "embeddings.dictionaries.BlockOmp",
    # scorers
    "gmm-llr": "embeddings.gmm.GmmLlr",
    "cosine": "back_ends.cosine.Cosine",
    "plda": "back_ends.plda.PldaScorer",
    "svm": "back_ends.svm.Svm",
    "enrolled": "back_ends.atoms.EnrolledAtoms",
    "support": "back_ends.atoms.ClaimedSupport",
    "unscored": "back_ends.unscored.Unscored",
    # combiners
    "normalise": "back_ends.normalisation.Normalise",
    "calibrate": "calibration.calibrate.Calibrate",
    "route": "back_ends.routing.Route",
}


def stage_class(name: str) -> type[Stage[Any]]:
    module, _, attribute = STAGES[name].rpartition(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)


def stage_name(stage: Stage[Any]) -> str:
    place = f"{type(stage).__module__.removeprefix(__name__ + '.')}.{type(stage).__name__}"
    return next(name for name, registered in STAGES.items() if registered == place)
