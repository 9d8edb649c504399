"""The official 2019 metric, and two measures of what it hides."""

from seld_tf.metrics.counts import Counts, count
from seld_tf.metrics.summary import jackknife, score_folders, summarise

__all__ = ["Counts", "count", "jackknife", "score_folders", "summarise"]
