"""Checks one recording's channels: that they are live, unclipped, and those of the array."""

import numpy as np

from seld_tf import audio
from seld_tf.errors import SeldError
from seld_tf.geometry import Array
from tfrecords_builder.plane_waves import verify_array

NOT_CHECKED = "not checked, as no sound stands out; record a voice or claps from a few places"
_CLIPPED_SHARE = 1e-4
_QUIETEST_CLIPPING = 0.01  # of the loudest channel's peak; below it, equal samples are rounding


def channel_faults(take: audio.Take, header: audio.Header, array: Array) -> list[str]:
    """Clipping or, as that can explain the rest, else what a build would refuse. A sample is
    clipped if it and the one before it are both at the channel's loudest."""
    wanted = audio.Layout((array,), header.rate).as_stated(take, header.ambisonics)
    conditioner = audio.Conditioner(
        take, wanted, header.rate, header.channels, True, header.ambisonics
    )
    device, picks = wanted.arrays[0], wanted.picks(take, header.channels)
    peak, clipped = np.zeros((2, array.count))
    refusals: list[str] = []

    def condition(block: np.ndarray | None) -> None:
        try:
            if not refusals:
                conditioner.flush() if block is None else conditioner.push(block)
        except SeldError as error:
            refusals.append(str(error))

    for block in audio.file_blocks(take):
        condition(block)
        size = np.abs(audio.to_float(block.T[picks]))
        top = size.max(axis=1, initial=0)
        clipped[top > peak] = 0
        peak = np.maximum(peak, top)
        for channel in np.flatnonzero((top == peak) & (top > 0)):
            at_peak = size[channel] == top[channel]
            clipped[channel] += np.count_nonzero(at_peak[1:] & at_peak[:-1])
    condition(None)
    if not peak.any():
        return [f"{take}: expected sound, found {'silence' if header.samples else 'no samples'}"]
    if conditioner.watches[0].lacked_z and not array.horizontal:
        refusals.append(f"{take}: expected sound on every channel, as in the others; Z is dead")
    loud = (peak > _QUIETEST_CLIPPING * peak.max()) & (
        clipped > max(2, _CLIPPED_SHARE * header.samples)
    )
    return [
        f"{take}: expected headroom, found that {device.channel_name(n, header.channels)} "
        f"is clipped in {clipped[n] / header.samples:.2%} of its samples"
        for n in np.flatnonzero(loud).tolist()
    ] or refusals[:1]


def check_array(takes: list[audio.Take], array: Array) -> tuple[str, list[str]]:
    """How well these recordings fit the array, in words, and what is wrong with them."""
    verdicts = [verify_array(take, array) for take in takes]
    fits = [verdict.fit for verdict in verdicts if verdict.fit is not None]
    if not fits:
        return NOT_CHECKED, []
    faults = [verdict.fault for verdict in verdicts if verdict.fault]
    text = f"{np.median(fits):.2f} of 1; a turned or mirrored order of channels would fit as well"
    return text, faults[:1] if 2 * len(faults) > len(fits) else []
