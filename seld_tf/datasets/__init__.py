"""Datasets on disk: their recordings, labels, classes and folds."""

from seld_tf.datasets.dataset import Dataset, Recording
from seld_tf.datasets.folds import Fold, get_fold
from seld_tf.datasets.layout import open_dataset

__all__ = ["Dataset", "Fold", "Recording", "get_fold", "open_dataset"]
