"""What a stage minimises, for each kind of output."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import keras

from seld_tf import losses, source_losses
from seld_tf.config import Accdoa, Stage
from seld_tf.models.locator import MAPS
from seld_tf.models.namer import located

Tensors = Mapping[str, Any]


class Objective(NamedTuple):
    """
    Attributes:
        outputs: Those that the stage computes.
        losses: For some of those, a loss and its weight.
        match: Makes their targets from a batch's and from the outputs.
        inputs: Picks the tensors of the network that a batch gives.
    """

    outputs: Tensors
    losses: Mapping[str, tuple[keras.losses.Loss, float]]
    match: Callable[[Tensors, Tensors], Tensors] = lambda targets, outputs: targets
    inputs: Callable[[keras.Model], Any] = lambda network: network.input


def objective_for(outputs: Tensors, stage: Stage, across: Any) -> Objective:
    """A network is known by the names of its outputs."""
    choose = next(function for name, function in _BY_OUTPUT.items() if name in outputs)
    return choose(outputs, stage, across)


def _for_classes(outputs: Tensors, stage: Stage, across: Any) -> Objective:
    used: dict[str, Any] = {}
    weighted: dict[str, tuple[keras.losses.Loss, float]] = {}
    if stage.sed_weight:
        used["logits"] = outputs["logits"]
        weighted["logits"] = losses.DetectionLoss(), stage.sed_weight
    if stage.doa_weight:
        estimated = stage.mask == "estimate"
        used["doa"] = losses.with_estimated_mask(dict(outputs)) if estimated else outputs["doa"]
        masked = losses.MaskedDoaLoss(estimated, across)
        loss = losses.UnmaskedDoaLoss() if stage.mask == "none" else masked
        weighted["doa"] = loss, stage.doa_weight
    return Objective(used, weighted)


def _for_maps(outputs: Tensors, stage: Stage, across: Any) -> Objective:
    names = [*MAPS, *(f"live_{name}" for name in MAPS)]
    weighted = {name: (losses.DetectionLoss(), stage.sed_weight) for name in names}
    return Objective({name: outputs[name] for name in names}, weighted)


def _for_names(outputs: Tensors, stage: Stage, across: Any) -> Objective:
    weighted = {"names": (source_losses.NamingLoss(), stage.sed_weight)}
    if "log_distance" in outputs and stage.doa_weight:
        weighted["log_distance"] = source_losses.DistanceLoss(), stage.doa_weight
    used = {name: outputs[name] for name in (*weighted, "bearing")}
    return Objective(used, weighted, source_losses.match_sources, located)


def _for_tracks(outputs: Tensors, stage: Stage, across: Any) -> Objective:
    """One mean square over x, y, z and the distance."""
    total = sum(values.shape[-1] for values in outputs.values())
    weighted = {
        name: (keras.losses.MeanSquaredError(), stage.sed_weight * values.shape[-1] / total)
        for name, values in outputs.items()
    }
    return Objective(outputs, weighted, partial(source_losses.match_tracks, step=Accdoa.step))


_BY_OUTPUT = {
    "logits": _for_classes,
    "peak": _for_maps,
    "names": _for_names,
    "vectors": _for_tracks,
}


class StageModel(keras.Model):
    """The part of a network that feeds an objective."""

    def aim_at(self, objective: Objective, optimizer: Any, xla: bool) -> None:
        self._scored, self._match = tuple(objective.losses), objective.match
        self.compile(
            optimizer,
            {name: loss for name, (loss, _) in objective.losses.items()},
            loss_weights={name: weight for name, (_, weight) in objective.losses.items()},
            jit_compile=xla,
        )

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        scored = ({k: own[k] for k in self._scored} for own in (self._match(y, y_pred), y_pred))
        return super().compute_loss(x, *scored, sample_weight, training)
