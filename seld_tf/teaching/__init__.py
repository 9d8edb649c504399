"""Fits a new last layer to YAMNet, from clips or from labelled scenes. It needs no TensorFlow."""

from seld_tf.teaching.lessons import teach_clips, teach_scenes

__all__ = ["teach_clips", "teach_scenes"]
