"""Which splits a fold trains, validates and tests on. Split 0 is the evaluation set."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass

from seld_tf.errors import SeldError
from seld_tf.storage import Json

EVALUATION = 0


@dataclass(frozen=True)
class Fold:
    train: tuple[int, ...]
    validation: int | None
    test: int

    def training_splits(self, validation: str) -> tuple[int, ...]:
        if validation == "held_out" and self.validation is None:
            raise SeldError(
                "train.validation: expected merged, as the data has no validation split"
            )
        merged = () if validation == "held_out" or self.validation is None else (self.validation,)
        return tuple(sorted(self.train + merged))


Folds = Mapping[int, Fold]

# The cross-validation of TAU 2019, which simulated and users' own data share.
FOUR_FOLDS: Folds = {
    1: Fold((3, 4), 2, 1),
    2: Fold((4, 1), 3, 2),
    3: Fold((1, 2), 4, 3),
    4: Fold((2, 3), 1, 4),
    EVALUATION: Fold((2, 3, 4), 1, EVALUATION),
}


def get_fold(number: int, folds: Folds = FOUR_FOLDS) -> Fold:
    if number not in folds:
        known = ", ".join(str(n) for n in folds if n != EVALUATION)
        raise SeldError(f"expected fold {known}, or 0 for the evaluation set; found {number}")
    return folds[number]


def within(folds: Folds, splits: Collection[int]) -> Folds:
    """The folds, less the training and validation splits that the data does not have."""
    return {
        number: Fold(
            tuple(split for split in fold.train if split in splits),
            fold.validation if fold.validation in splits else None,
            fold.test,
        )
        for number, fold in folds.items()
    }


def to_json(folds: Folds) -> Json:
    return {str(number): asdict(fold) for number, fold in folds.items()}


def from_json(tree: Json) -> Folds:
    return {int(n): Fold(tuple(f["train"]), f["validation"], f["test"]) for n, f in tree.items()}
