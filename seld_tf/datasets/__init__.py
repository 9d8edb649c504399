"""Datasets on disk: their recordings, labels, classes and folds."""

from seld_tf.datasets.folds import Fold, get_fold
from seld_tf.datasets.layout import Dataset, Recording, open_dataset

__all__ = ["Dataset", "Fold", "Recording", "get_fold", "open_dataset"]
