"""Fit the criteria of diarization to its networks: `python -m recipes.diarization`.

Run it whenever one of them changes. It simulates recordings from `dev` and
`acted-dev`.
"""

import numpy as np

from recipes.diarization.examples import development
from recipes.diarization.fitting import fitted
from voxatom.tasks.segmentation import CRITERIA_FILE, built_in_network

if __name__ == "__main__":
    np.savez(CRITERIA_FILE, **vars(fitted(built_in_network().model, *development())))
