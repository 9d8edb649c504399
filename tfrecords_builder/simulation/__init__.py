"""Labelled scenes from dry sounds, in simulated rooms."""

from tfrecords_builder.simulation.dataset import simulate

__all__ = ["simulate"]
