"""Uncertainties of a scenario's numbers. Only the study of systematics uses them."""

from typing import Annotated, Any, Literal

import numpy as np

from ..numerics.arrays import Floats
from .curves import BaseCurve, Constant, Saturating, TableCurve
from .fields import HUGE, Column, Domain, FieldError, Model, Number, Spec, Text
from .paths import value_at
from .pulses import BasePulse

MAX_UNCERTAINTIES = 40
MAX_CORRELATED = 100


class Uncertainty(Model):
    """A normal uncertainty on one number, or on a whole curve, which then moves as one."""

    field: Annotated[Text, Spec("Field", start="light_yield")]
    sd: Annotated[Number, Spec("Standard deviation", domain=Domain(1e-100, HUGE, "above 0"), start=0.01)]
    scale: Annotated[Literal["absolute", "relative"], Spec("Scale")] = "absolute"

    def applies_to(self, root: Any) -> bool:
        target = value_at(root, self.field)
        if isinstance(target, BasePulse):
            return self.scale == "absolute"
        return isinstance(target, float | BaseCurve) and self.field.partition(".")[0] not in _NOT_INPUTS

    def changes(self, root: Any, sigmas: float) -> dict[str, Any]:
        """The changes that move the field by this many standard deviations."""
        target, path = value_at(root, self.field), self.field
        factor, shift = (1 + self.sd * sigmas, 0.0) if self.scale == "relative" else (1.0, self.sd * sigmas)
        match target:
            case BasePulse():
                return self.model_copy(update={"field": f"{path}.offset"}).changes(root, sigmas)
            case Saturating():
                return {f"{path}.start": target.start * factor + shift, f"{path}.change": target.change * factor}
            case TableCurve():
                return {f"{path}.y": [y * factor + shift for y in target.y]}
            case _:
                return {path: (target.value if isinstance(target, Constant) else target) * factor + shift}


# The observed total, the cut and the region are chosen, not measured.
_NOT_INPUTS = ("total", "cut", "region", "uncertainties", "covariance", "run")


class Covariance(Model):
    """Numbers that are uncertain together, as a fit leaves them."""

    fields: Annotated[tuple[Text, ...], Spec("Fields", start=())]
    matrix: Annotated[Column, Spec("Matrix, row by row", domain=Domain(-(HUGE**2), HUGE**2), start=())]

    def check(self) -> None:
        size = len(self.fields)
        if not 1 <= size <= MAX_CORRELATED or len(set(self.fields)) < size:
            raise FieldError("fields", f"must name 1 to {MAX_CORRELATED} different fields.")
        if len(self.matrix) != size * size:
            raise FieldError("matrix", f"has {len(self.matrix)} values, but {size} fields need {size * size}.")
        matrix = self.as_array()
        if (matrix.diagonal() <= 0).any() or not np.allclose(matrix, matrix.T, rtol=1e-6, atol=0):
            raise FieldError("matrix", "must be symmetric, with variances above 0 on its diagonal.")
        if np.linalg.eigvalsh(self._correlation())[0] < -1e-3:
            raise FieldError("matrix", "is not a covariance matrix: it has a negative eigenvalue.")

    def as_array(self) -> Floats:
        return np.reshape(self.matrix, (len(self.fields), -1))

    def _correlation(self) -> Floats:
        sd = np.sqrt(self.as_array().diagonal())
        return np.asarray(self.as_array() / np.outer(sd, sd))

    def factor(self) -> Floats:
        """A matrix that turns independent unit normals into the fields' shifts."""
        values, vectors = np.linalg.eigh(self._correlation())
        return np.asarray(np.sqrt(self.as_array().diagonal())[:, None] * vectors * np.sqrt(np.maximum(values, 0)))

    def applies_to(self, root: Any) -> bool:
        return all(isinstance(value_at(root, path), float | Constant) for path in self.fields)
