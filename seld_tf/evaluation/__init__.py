"""Scores a model on the recordings that it has not met."""
