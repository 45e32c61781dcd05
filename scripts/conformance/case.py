"""One application of an op, as a generator describes it."""

from collections.abc import Callable
from typing import Any, Self

from .dtypes import Array


class Case:
    """Inputs and attributes in the op's own order and spelling.

    An input is an array, or a list of arrays where the op takes several. Plain Python values will do where its
    type is fixed or has a default. Attributes that follow from the inputs, such as T and N, can be left out.
    """

    def __init__(self, *inputs: Any, **attrs: Any) -> None:
        self.inputs = list(inputs)
        self.attrs = attrs
        self.tolerance: tuple[float, float] | None = None
        self.ignored_outputs: tuple[int, ...] = ()
        self.stand_in: Case | None = None
        self.restore: Callable[[Array], Array] | None = None

    def within(self, ulps: float, scale: float = 0) -> Self:
        """Replaces the generator's tolerance."""
        self.tolerance = (ulps, scale)
        return self

    def ignoring(self, *outputs: int) -> Self:
        """Compares only the type and shape of these outputs, whose values are random or unspecified."""
        self.ignored_outputs = outputs
        return self

    def answered_by(self, stand_in: "Case", restore: Callable[[Array], Array] | None = None) -> Self:
        """For what TensorFlow runs only on other devices: it runs `stand_in`, and `restore` maps output 0 back."""
        self.stand_in, self.restore = stand_in, restore
        return self
