"""Fails unless two outputs of `predict` or of `stream` have the same events, to rounding."""

import sys
from pathlib import Path

import numpy as np

from seld_tf.geometry import separation, to_vectors
from seld_tf.reports.reading import read_any

ours, theirs = (read_any(Path(name)) for name in sys.argv[1:])
assert ours and [e.label for e in ours] == [e.label for e in theirs], (ours, theirs)
for a, b in zip(ours, theirs, strict=True):
    assert np.allclose([a.onset, a.offset], [b.onset, b.offset], atol=1e-3), (a, b)
    assert separation(*(to_vectors(e.azimuth, e.elevation) for e in (a, b))) < 0.5, (a, b)
    assert abs(a.confidence - b.confidence) < 0.05, (a, b)
print(f"{len(ours)} events agree.")
