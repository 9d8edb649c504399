"""Sound events, their paths, and the files that list them."""

from seld_tf.events.event import Event, mirrored, moving
from seld_tf.events.label_files import (
    MAX_CLASSES,
    MAX_SECONDS,
    MAX_SOURCES,
    format_events,
    format_labels,
    read_events,
)
from seld_tf.events.names import clean_name, name_key

__all__ = [
    "MAX_CLASSES",
    "MAX_SECONDS",
    "MAX_SOURCES",
    "Event",
    "clean_name",
    "format_events",
    "format_labels",
    "mirrored",
    "moving",
    "name_key",
    "read_events",
]
