"""Everything of the user's that is exported as something else."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._cloud_counts import CloudCounts
from ._contract import Contract
from ._libraries import Libraries
from ._placeholder import placeholder_handlers
from ._plain import PlainOperators
from ._redirect import Handler

BREAK_TIES = ("trtmend::FurthestPointSample", "trtmend::Knn", "trtmend::ThreeNN")


class Substitutes:
    def __init__(
        self, model: object, copies: Mapping[str, str], outside: Sequence[Contract]
    ) -> None:
        self.plain = PlainOperators()
        self.assumptions: dict[str, None] = {}
        self.cloud_counts = CloudCounts(self.assumptions.setdefault)
        self.stand_ins: set[str] = set()
        """The library functions for which ours ran, as they need CUDA."""
        self._libraries = Libraries(model, copies)
        self._placeholders = placeholder_handlers(outside)

    def for_export(self) -> dict[Any, Handler]:
        assume = self.assumptions.setdefault
        known = self.plain.for_export(assume) | self._libraries.for_export(assume)
        return known | self._placeholders

    def for_reference(self, has_ties: bool = False) -> dict[Any, Handler]:
        """No library says which of two equally near points comes first, so at ties ours do."""
        plain = self.plain.for_reference()
        if not has_ties:
            return plain | self._libraries.for_reference(self.stand_ins.add)
        searches = placeholder_handlers([], only=BREAK_TIES)
        return plain | self._libraries.for_export(lambda _: None) | searches
