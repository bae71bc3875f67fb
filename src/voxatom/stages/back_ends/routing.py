"""Sending each trial to the scorer that suits it."""

from typing import Literal

import numpy as np

from voxatom.arrays import Floats, Indices
from voxatom.metrics.validation import Validation
from voxatom.systems.rows import Rows
from voxatom.systems.stage import Combined, Combiner, Node, OutOfDomain, Pairs, Voiceprints, merged
from voxatom.systems.values import ScorerInputs


class Route(Combiner[None], frozen=True, kw_only=True):
    """Score a trial with the first input whose case it meets, or else with the last: the fall-back.

    Attributes:
        by: "gender" goes by the model's label, "condition" by the test's, and "band" by the measured band
            that both sides share.
        cases: One for each input but the last: a label, or [low, high] Hz that the band must cover.
        one_side: With "band", what one side at least must cover as well. A gap that both sides have makes
            any two voices alike, where a gap on one side only costs some evidence.
    """

    by: Literal["gender", "condition", "band"] = "gender"
    cases: tuple[str | tuple[float, float], ...] = ("f", "m")
    one_side: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if any(isinstance(case, str) == (self.by == "band") for case in self.cases):
            raise ValueError('cases are [low, high] pairs when by = "band", and labels otherwise')

    def check(self, inputs: int) -> None:
        if inputs != len(self.cases) + 1:
            raise ValueError(f"{len(self.cases)} cases need that many inputs and a fall-back, not {inputs}")

    def score(self, node: Node, enrolled: Combined, tests: ScorerInputs, pairs: Pairs) -> Floats:
        scores = np.empty(len(pairs))
        for inner, prints, chosen in self._routes(node, enrolled, tests, pairs):
            scores[chosen] = inner.score(prints, tests, pairs[chosen])
        return scores

    def is_calibrated(self, node: Node) -> bool:
        return all(inner.is_calibrated for inner in node.inputs)

    def out_of_domain(
        self, node: Node, enrolled: Combined, tests: ScorerInputs, pairs: Pairs, llrs: Floats
    ) -> OutOfDomain:
        routes = self._routes(node, enrolled, tests, pairs)
        parts = [(c, inner.out_of_domain(prints, tests, pairs[c], llrs[c])) for inner, prints, c in routes]
        return merged(len(pairs), parts)

    def validation(
        self, node: Node, enrolled: Combined, tests: ScorerInputs, pair: Pairs
    ) -> Validation | None:
        [(inner, prints, _)] = self._routes(node, enrolled, tests, pair)
        return inner.validation(prints, tests, pair)

    def _routes(
        self, node: Node, enrolled: Combined, tests: ScorerInputs, pairs: Pairs
    ) -> list[tuple[Node, Voiceprints, Indices]]:
        choices = self.choices(enrolled.rows, node.rows(tests), pairs)
        return [
            (node.inputs[c], enrolled.prints[c], np.flatnonzero(choices == c)) for c in np.unique(choices)
        ]

    def choices(self, models: Rows, tested: Rows, pairs: Pairs) -> Indices:
        """The input that scores each trial."""
        choices = np.full(len(pairs), len(self.cases))
        for place, case in reversed(list(enumerate(self.cases))):
            if isinstance(case, tuple):
                met = models.covers(*case)[pairs.models] & tested.covers(*case)[pairs.tests]
                if band := self.one_side:
                    met &= models.covers(*band)[pairs.models] | tested.covers(*band)[pairs.tests]
            elif self.by == "gender":
                met = (models.gender == case)[pairs.models]
            else:
                met = (tested.condition == case)[pairs.tests]
            choices[met] = place
        return choices
