"""Everything that an unfinished run needs to carry on, in one file that is replaced whole."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seld_tf import storage
from seld_tf.storage import Json
from seld_tf.storage.paths import Place

FILE = "checkpoint.npz"

Arrays = dict[str, list[np.ndarray]]


def values_of(variables: Sequence[Any]) -> list[np.ndarray]:
    return [variable.numpy() for variable in variables]


def assign(variables: Sequence[Any], values: Sequence[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def save(path: Place, state: Json, groups: Mapping[str, Sequence[np.ndarray]]) -> None:
    arrays = {
        f"{name}/{i}": value for name, group in groups.items() for i, value in enumerate(group)
    }
    header = json.dumps({"state": state, "sizes": {name: len(g) for name, g in groups.items()}})
    storage.write_arrays(path, {"header": header, **arrays})


def load(path: Place) -> tuple[Json, Arrays]:
    with storage.open_arrays(path) as file:
        header = json.loads(str(file["header"]))
        sizes = header["sizes"].items()
        return header["state"], {name: [file[f"{name}/{i}"] for i in range(n)] for name, n in sizes}
