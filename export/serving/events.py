"""Turns TF Serving's answer into events, for a caller that sends its own requests.

    curl -d @request.json http://localhost:8501/v1/models/seld:predict | python events.py CARD

CARD is the version's assets.extra/seld_tf.json. This needs only the edge install.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from seld_tf.events import Event, format_events
from seld_tf.inference import Card
from seld_tf.inference.decoder import decode
from seld_tf.inference.frames import NAMES


def events_of(card: Card, outputs: dict[str, Any], row: int = 0) -> list[Event]:
    """Of one recording in the batch. Every kind of model gives the same arrays, and its card has
    the tracker's settings."""
    frames = {name: np.array(outputs[name][row], np.float32) for name in NAMES if name in outputs}
    if not len(frames["presence"]):
        return []
    tracker = decode([frames], card.classes, card.hop_seconds, card.thresholds, card.array)
    tracker.finish()
    return tracker.events


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    card = Card.from_json(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[1])
    answer = json.load(sys.stdin)
    if "outputs" not in answer:
        sys.exit(f"expected outputs, found {answer.get('error', 'an answer in rows')}")
    print(format_events(events_of(card, answer["outputs"])), end="")


if __name__ == "__main__":
    main()
