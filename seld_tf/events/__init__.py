"""Sound events, their paths, and the files that list them."""

from seld_tf.events.event import Event, from_path, mirrored, moving, with_distances
from seld_tf.events.label_files import MAX_CLASSES, MAX_SECONDS, MAX_SOURCES, read_events
from seld_tf.events.names import ANY_CLASS, OTHER_CLASS, clean_name, name_key, places_among
from seld_tf.events.writers import extra_columns, format_events, format_labels, format_tracks

__all__ = [
    "ANY_CLASS",
    "MAX_CLASSES",
    "MAX_SECONDS",
    "MAX_SOURCES",
    "OTHER_CLASS",
    "Event",
    "clean_name",
    "extra_columns",
    "format_events",
    "format_labels",
    "format_tracks",
    "from_path",
    "mirrored",
    "moving",
    "name_key",
    "places_among",
    "read_events",
    "with_distances",
]
