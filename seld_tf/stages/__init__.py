"""Trains a network through a config's stages, on any Keras backend and any source of batches."""

from seld_tf.stages.fitting import (
    DivergedError,
    Progress,
    check_blocks,
    compile_stage,
    fit_stage,
    plan,
)

__all__ = ["DivergedError", "Progress", "check_blocks", "compile_stage", "fit_stage", "plan"]
