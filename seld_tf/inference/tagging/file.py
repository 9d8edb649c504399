"""A tagger as one `.tflite` file: YAMNet's own, with more in the zip archive at its end. That has
the card, the head, and a copy of the locator, so that no later release changes its results."""

import io
import json
import zipfile
from collections.abc import Sequence

import numpy as np

from seld_tf.config.taggers import parse_tagger_config
from seld_tf.inference import damage
from seld_tf.inference.card import CARD_FILE
from seld_tf.inference.locator import LOCATOR_FILES, Locator
from seld_tf.inference.tagging.download import CREDIT
from seld_tf.inference.tagging.heads import HEADS
from seld_tf.inference.tagging.tagger import Tagger, describe
from seld_tf.inference.tagging.yamnet import NAMES_FILE, Yamnet
from seld_tf.inference.tflite import ARCHIVE_ERRORS, TfliteFile, flatbuffer_of


def to_bytes(tagger: Tagger) -> bytes:
    flatbuffer = flatbuffer_of(tagger.yamnet.content)
    card = tagger.card.to_json() | {"checksum": damage.checksum(flatbuffer)}
    members = {
        CARD_FILE: json.dumps(card).encode(),
        "NOTICE.txt": f"This file contains {CREDIT}.\n".encode(),
        NAMES_FILE: "\n".join(tagger.yamnet.names).encode(),
        **{f"locator/{name}": content for name, content in tagger.locator.files.items()},
    }
    for name, values in tagger.head._asdict().items():
        np.save(array := io.BytesIO(), values)
        members[f"head/{name}.npy"] = array.getvalue()
    content = io.BytesIO(flatbuffer)
    with zipfile.ZipFile(content, "a") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def read_tagger(file: TfliteFile, overrides: Sequence[str] = ()) -> Tagger:
    """`overrides` may change its `decode` fields."""
    card = file.card
    tree = dict(card.configs[0])
    kind = HEADS[tree.pop("model")["head"]]
    try:
        with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
            files = {name: archive.read(f"locator/{name}") for name in LOCATOR_FILES}
            arrays = [archive.read(f"head/{name}.npy") for name in kind._fields]
        yamnet = Yamnet(file.content)
    except ARCHIVE_ERRORS as error:
        raise damage.damaged(file.path, error) from None
    head = kind(*(np.load(io.BytesIO(array)) for array in arrays))
    locator = Locator.of_files(card.layout.arrays[0], files, file.path)
    if overrides:
        del tree["features"]
        config = parse_tagger_config(tree, file.path, overrides, teaches=False)
        card = describe(config, locator, head, card.classes, card.trained_on)
    return Tagger(card, locator, yamnet, head, file.path)
