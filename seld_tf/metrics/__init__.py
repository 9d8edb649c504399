"""The official metrics of 2019 to 2025."""

from seld_tf.metrics.counts import Counts, count
from seld_tf.metrics.joint import JointCounts, Metric, count_joint
from seld_tf.metrics.judge import LOCATOR_METRIC, Judge
from seld_tf.metrics.scoring import choose_metric, score_folders
from seld_tf.metrics.summary import AnyCounts, jackknife, summarise, total

__all__ = [
    "LOCATOR_METRIC",
    "AnyCounts",
    "Counts",
    "JointCounts",
    "Judge",
    "Metric",
    "choose_metric",
    "count",
    "count_joint",
    "jackknife",
    "score_folders",
    "summarise",
    "total",
]
