"""Networks, as functional Keras models made of named blocks.

A network maps features `(batch, frames, bins, channels)` to a dict. One with a direction for each
class, as the papers' are, gives:

- `logits`, `(batch, frames, classes)`: the activity before the sigmoid;
- `doa`, `(batch, frames, classes, 2 or 3)`: azimuth and elevation in radians, or a unit vector.

`build_namer`, `build_locator` and `build_accdoa` describe theirs.

A network that pools time or looks ahead returns fewer frames, aligned with the first ones.
"""

from seld_tf.models.network import build_network
from seld_tf.models.system import Member, System
from seld_tf.models.trellis import TrellisNet

__all__ = ["Member", "System", "TrellisNet", "build_network"]
