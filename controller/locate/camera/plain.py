"""The lens and the handling as plain numbers, for flash."""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from trundle.controller.locate.camera.calibration import Calibration
from trundle.controller.locate.camera.handling import Handling

Model = TypeVar("Model", Calibration, Handling)
Plain = dict[str, float | list[list[float]]]


def to_plain(model: Calibration | Handling) -> Plain:
    fields = dataclasses.asdict(model)
    return {
        name: np.asarray(value).tolist() for name, value in fields.items() if name not in ("changes", "fixed")
    }


def from_plain(fresh: Model, fields: dict[str, Any]) -> Model:
    """Raises ValueError or TypeError for what `to_plain` did not make."""
    covariance = np.array(fields.get("covariance", fresh.covariance)).reshape(fresh.covariance.shape)
    rest = {name: value for name, value in fields.items() if name != "covariance"}
    return dataclasses.replace(fresh, **rest, covariance=covariance)
