"""The official cross-validation of TAU 2019. Split 0 is the evaluation set."""

from dataclasses import dataclass

from seld_tf.errors import SeldError

EVALUATION = 0


@dataclass(frozen=True)
class Fold:
    train: tuple[int, ...]
    validation: int
    test: int

    def training_splits(self, validation: str) -> tuple[int, ...]:
        merged = (self.validation,) if validation == "merged" else ()
        return tuple(sorted(self.train + merged))


_FOLDS = {
    1: Fold((3, 4), 2, 1),
    2: Fold((4, 1), 3, 2),
    3: Fold((1, 2), 4, 3),
    4: Fold((2, 3), 1, 4),
    EVALUATION: Fold((2, 3, 4), 1, EVALUATION),
}


def get_fold(number: int) -> Fold:
    if number not in _FOLDS:
        raise SeldError(f"expected fold 1 to 4, or 0 for the evaluation set; found {number}")
    return _FOLDS[number]
