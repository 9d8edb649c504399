"""Files, URLs, and the folders that a job claims."""

from seld_tf.storage.files import (
    PARTIAL,
    Json,
    digest,
    open_arrays,
    read_json,
    replacing,
    write_arrays,
    write_bytes,
    write_json,
    write_new,
    write_text,
)
from seld_tf.storage.manifests import (
    FORMAT_VERSION,
    MANIFEST,
    UNFINISHED,
    check_stamp,
    first_difference,
    read_manifest,
    reading,
    run_manifest,
    stamp,
)

__all__ = [
    "FORMAT_VERSION",
    "MANIFEST",
    "PARTIAL",
    "UNFINISHED",
    "Json",
    "check_stamp",
    "digest",
    "first_difference",
    "open_arrays",
    "read_json",
    "read_manifest",
    "reading",
    "replacing",
    "run_manifest",
    "stamp",
    "write_arrays",
    "write_bytes",
    "write_json",
    "write_new",
    "write_text",
]
