"""YAMNet, Google's tagger of AudioSet's 521 sounds, as its TFLite file has it.

The file maps a waveform to scores in steps of 1/256. Here its convolutions run alone, from a patch
of log-mel bands to some inner layers. The tensors' numbers are those of that one file, which is
known by its checksum.
"""

import io
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from seld_tf.inference.tflite import Graph

RATE, WINDOW, HOP, FFT, FRAMES = 16000, 400, 160, 512, 96
LOG_FLOOR = 0.001
NAMES_FILE = "yamnet_label_list.txt"  # in a zip archive at its end
_TAPER, _MEL, _PATCH, _QUANTIZED_PATCH, _KERNEL, _BIAS = 11, 22, 27, 28, 116, 117
TAPS = (65, 89, 113)  # what two middle convolutions and the last convolution give
_FIRST_OPERATOR, _FIRST_CONVOLUTION, _END = 13, 16, 43
_TYPES = {schema.TensorType.FLOAT32: "f4", schema.TensorType.INT8: "i1"}


class Heard(NamedTuple):
    """What YAMNet makes of some patches.

    Attributes:
        chances: `(patches, 521)`, of each AudioSet name. They need not add up to 1.
        features: `(patches, n)`, from which other classes can be learnt.
    """

    chances: Any
    features: Any


class Steps(NamedTuple):
    """How real values are kept in 8 bits: as `scale` times their distance from `zero`."""

    scale: float
    zero: int


class Convolution(NamedTuple):
    """One layer in real values. `kernel` is `(outputs, height, width, inputs)`; or, if it is
    `depthwise`, `(1, height, width, channels)`. Rounding to `steps` also does the activation."""

    depthwise: bool
    stride: int
    kernel: np.ndarray
    bias: np.ndarray
    steps: Steps
    output: int


class Yamnet:
    """
    Attributes:
        taper, mel: Its window, and its filters `(FFT / 2, 64)` of magnitudes, less the first bin's.
    """

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.names = zipfile.ZipFile(io.BytesIO(content)).read(NAMES_FILE).decode().splitlines()
        self._model = schema.ModelT.InitFromPackedBuf(content, 0)
        (self._graph,) = self._model.subgraphs
        self._convolutions = self._graph.operators[_FIRST_CONVOLUTION:_END]
        self.taper, self.mel = self._constant(_TAPER).ravel(), self._constant(_MEL).T[1:].copy()
        self._kernel, self._bias = self._constant(_KERNEL).T.copy(), self._constant(_BIAS)
        self.patch_steps = self._steps(_QUANTIZED_PATCH)
        self._tap_steps = [self._steps(tap) for tap in TAPS]
        self._run = Graph(self._trunk(), "YAMNet", 1)

    def _constant(self, index: int) -> np.ndarray:
        tensor = self._graph.tensors[index]
        values = self._model.buffers[tensor.buffer].data.view(_TYPES.get(tensor.type, "i4"))
        values = values.reshape(tensor.shape)
        if tensor.type == schema.TensorType.FLOAT32:
            return values.copy()
        shape = np.ones(values.ndim, int)
        shape[min(tensor.quantization.quantizedDimension, values.ndim - 1)] = -1
        return (values * tensor.quantization.scale.reshape(shape)).astype(np.float32)

    def _steps(self, index: int) -> Steps:
        quantization = self._graph.tensors[index].quantization
        return Steps(float(quantization.scale[0]), int(quantization.zeroPoint[0]))

    def _trunk(self) -> bytes:
        """A model from a patch to the `TAPS`."""
        graph, builder = self._graph, flatbuffers.Builder(len(self.content))
        graph.operators = graph.operators[_FIRST_OPERATOR:_END]
        graph.inputs, graph.outputs = [_PATCH], list(TAPS)
        inputs = [schema.TensorMapT("patch", _PATCH)]
        outputs = [schema.TensorMapT(str(tap), tap) for tap in TAPS]
        self._model.signatureDefs = [schema.SignatureDefT(inputs, outputs, "trunk")]
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def convolutions(self) -> Iterator[Convolution]:
        """For another runtime. They take a patch that is rounded to `patch_steps`."""
        for operator in self._convolutions:
            options, output = operator.builtinOptions, int(operator.outputs[0])
            depthwise = isinstance(options, schema.DepthwiseConv2DOptionsT)
            kernel, bias = map(self._constant, operator.inputs[1:])
            yield Convolution(depthwise, options.strideH, kernel, bias, self._steps(output), output)

    def hear(self, patches: np.ndarray) -> Heard:
        """Takes `(patches, FRAMES, 64)`."""
        outputs = [self._run(patch=patch[None]) for patch in patches]
        taps = [
            (np.concatenate([own[str(tap)] for own in outputs], dtype=np.float32) - zero) * scale
            for tap, (scale, zero) in zip(TAPS, self._tap_steps, strict=True)
        ]
        return self.summarise(taps)

    def summarise(self, taps: Sequence[Any], xp: Any = np) -> Heard:
        """From the `TAPS`, each `(patches, times, bands, channels)`. The middle layers tell new
        classes apart better than the last, and so does their change over time."""
        *middle, last = (xp.mean(tap, axis=2) for tap in taps)
        logits = xp.mean(last, axis=1) @ self._kernel + self._bias
        features = [statistic(x, axis=1) for x in middle for statistic in (xp.mean, xp.std)]
        features = xp.sqrt(xp.concatenate(features, axis=1))
        return Heard(0.5 + 0.5 * xp.tanh(logits / 2), features)
