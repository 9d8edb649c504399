"""Scores an FOA model on its test split again, after changes that should make no difference.

python benchmarks/robustness.py MODEL DATA
"""

import sys

import numpy as np
import soundfile
import soxr

import seld_tf
from seld_tf.evaluation.results import compare, judge_for, pooled
from seld_tf.evaluation.selection import select

CHANGES = {
    "unchanged": lambda x, rate: (x, rate),
    "+30 dB": lambda x, rate: (x * 10**1.5, rate),
    "-30 dB": lambda x, rate: (x / 10**1.5, rate),
    "N3D to SN3D": lambda x, rate: (x / np.sqrt([1, 3, 3, 3], dtype=np.float32), rate),
    "44.1 kHz": lambda x, rate: (soxr.resample(x, rate, 44100), 44100),
    "16 kHz": lambda x, rate: (soxr.resample(x, rate, 16000), 16000),
    "8 kHz": lambda x, rate: (soxr.resample(x, rate, 8000), 8000),
}


def main(path: str, data: str) -> None:
    model = seld_tf.load(path)
    dataset = select(model.card, data, None)
    judge = judge_for(model.card, dataset)
    results = {name: [] for name in CHANGES}
    for recording in dataset.recordings:
        samples, rate = soundfile.read(recording.audio["foa"], dtype="float32")
        truth = dataset.events(recording), len(samples) / rate, dataset.frames(recording)
        for name, change in CHANGES.items():
            events = model.predict(*change(samples, rate))
            results[name].append(compare(judge, recording.name, events, *truth))
    for name, own in results.items():
        print(f"{name:12} SELD {pooled(own)['seld']:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
