"""Stands in for TF Serving on loopback: `python serving_stand_in.py BASE_PATH` prints its ports.

Like the server, it loads the SavedModel through the C++ loader (by the C API's
TF_LoadSessionFromSavedModel), replays the warm-up requests, and feeds a session by the tensor names
in the signatures, without checking shapes. No Keras or seld-tf code runs in it. Before each
request it loads and unloads versions, as models.config says.
"""

import base64
import copy
import ctypes as c
import json
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

sys.modules["keras"] = sys.modules["seld_tf"] = None

import grpc  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from google.protobuf import text_format  # noqa: E402
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc  # noqa: E402
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig  # noqa: E402

api = c.CDLL(str(next(Path(tf.__file__).parent.glob("libtensorflow_cc.*"))))


def call(name, result, *arguments):
    function = getattr(api, name)
    function.restype = result
    return function(*arguments)


class Pointer(c.c_void_p):
    """ctypes would turn a plain c_void_p result into an int, and then cut it to 32 bits."""


class Buffer(c.Structure):
    _fields_ = (("data", c.c_void_p), ("length", c.c_size_t))


class Port(c.Structure):
    _fields_ = (("operation", c.c_void_p), ("index", c.c_int))


def checked(name, result, *arguments):
    status = call("TF_NewStatus", Pointer)
    value = call(name, result, *arguments, status)
    if call("TF_GetCode", c.c_int, status):
        raise ValueError(call("TF_Message", c.c_char_p, status).decode())
    return value


STRING_BYTES = 24  # sizeof(TF_TString)


def to_tensor(array, dtype):
    strings = dtype == tf.string
    array = np.asarray(array, object if strings else dtype.as_numpy_dtype)
    size = array.size * STRING_BYTES if strings else array.nbytes
    shape = (c.c_int64 * array.ndim)(*array.shape)
    tensor = call(
        "TF_AllocateTensor", Pointer, dtype.as_datatype_enum, shape, array.ndim, c.c_size_t(size)
    )
    data = call("TF_TensorData", c.c_void_p, tensor)
    for index, text in enumerate(array.flat if strings else ()):
        cell = Pointer(data + index * STRING_BYTES)
        call("TF_StringInit", None, cell)
        call("TF_StringCopy", None, cell, text, c.c_size_t(len(text)))
    if not strings:
        c.memmove(data, array.tobytes(), size)
    return tensor


def from_tensor(tensor):
    shape = [
        call("TF_Dim", c.c_int64, tensor, n) for n in range(call("TF_NumDims", c.c_int, tensor))
    ]
    data, count = call("TF_TensorData", c.c_void_p, tensor), int(np.prod(shape))
    if call("TF_TensorType", c.c_int, tensor) != tf.string.as_datatype_enum:
        return np.frombuffer(c.string_at(data, 4 * count), np.float32).reshape(shape)
    cells = [Pointer(data + index * STRING_BYTES) for index in range(count)]
    spans = [
        (call("TF_StringGetDataPointer", Pointer, x), call("TF_StringGetSize", c.c_size_t, x))
        for x in cells
    ]
    return np.array([c.string_at(*span) for span in spans], object).reshape(shape)


class Servable:
    def __init__(self, folder):
        self.version, self.graph = int(folder.name), call("TF_NewGraph", Pointer)
        buffer, options = (
            call("TF_NewBuffer", c.POINTER(Buffer)),
            call("TF_NewSessionOptions", Pointer),
        )
        tags = (c.c_char_p * 1)(b"serve")
        self.session = checked(
            "TF_LoadSessionFromSavedModel",
            Pointer,
            options,
            None,
            bytes(folder),
            tags,
            1,
            self.graph,
            buffer,
        )
        meta = tf.compat.v1.MetaGraphDef.FromString(c.string_at(buffer[0].data, buffer[0].length))
        self.signatures = meta.signature_def
        for record in tf.data.TFRecordDataset(
            str(folder / "assets.extra/tf_serving_warmup_requests")
        ):
            self.answer(
                prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
            )

    def ports(self, infos):
        names = [info.name.split(":") for info in infos]
        found = [
            (call("TF_GraphOperationByName", Pointer, self.graph, n.encode()), int(i))
            for n, i in names
        ]
        return (Port * len(found))(*(Port(*port) for port in found))

    def run(self, name, inputs):
        name = name or "serving_default"
        if name not in self.signatures or set(inputs) != set(self.signatures[name].inputs):
            raise ValueError(f"no signature {name} with inputs {sorted(inputs)}")
        feeds, fetches = dict(self.signatures[name].inputs), dict(self.signatures[name].outputs)
        tensors = [to_tensor(inputs[key], tf.as_dtype(info.dtype)) for key, info in feeds.items()]
        results = (Pointer * len(fetches))()
        given = self.ports(feeds.values()), (Pointer * len(feeds))(*tensors), len(feeds)
        wanted = self.ports(fetches.values()), results, len(fetches)
        checked("TF_SessionRun", None, self.session, None, *given, *wanted, None, 0, None)
        return dict(zip(fetches, map(from_tensor, results), strict=True))

    def answer(self, request):
        inputs = {key: tf.make_ndarray(value) for key, value in request.inputs.items()}
        outputs = self.run(request.model_spec.signature_name, inputs)
        return predict_pb2.PredictResponse(
            model_spec={"name": "seld", "version": {"value": self.version}},
            outputs={key: tf.make_tensor_proto(value) for key, value in outputs.items()},
        )


class Server(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, base):
        text = (Path(__file__).parents[1] / "export/serving/models.config").read_text()
        (config,) = text_format.Parse(text, ModelServerConfig()).model_config_list.config
        self.base, self.loaded = Path(base), {}
        self.kept = config.model_version_policy.latest.num_versions or 1

    def servable(self, version=None):
        """A version that is a link to another shares its session, which is quicker."""
        served = sorted(int(path.name) for path in self.base.iterdir())[-self.kept :]
        if (version := int(version or served[-1])) not in served:
            raise LookupError(f"Servable not found for request: Specific(seld, {version})")
        folder = (self.base / str(version)).resolve()
        if folder not in self.loaded:
            self.loaded[folder] = Servable(folder)
        found = copy.copy(self.loaded[folder])
        found.version = version
        return found

    def Predict(self, request, context):
        try:
            return self.servable(request.model_spec.version.value).answer(request)
        except LookupError as error:
            context.abort(grpc.StatusCode.NOT_FOUND, str(error))
        except ValueError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error)[:1000])


def decode_strings(value):
    if isinstance(value, dict):
        return base64.b64decode(value["b64"])
    if isinstance(value, list) and value and not isinstance(value[0], float | int):
        return [decode_strings(item) for item in value]
    return value.encode() if isinstance(value, str) else value


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body):
        content = json.dumps(body, default=bytes.decode).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        if self.path == "/v1/models/seld/metadata":
            version = str(server.servable().version)
            return self.reply(200, {"model_spec": {"name": "seld", "version": version}})
        return self.reply(404, {"error": "Servable not found for request"})

    def do_POST(self):
        try:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not (
                named := re.fullmatch(r"/v1/models/seld(?:/versions/(\d+))?:predict", self.path)
            ):
                raise LookupError("Servable not found for request")
            model = server.servable(named[1])
            inputs = {key: decode_strings(value) for key, value in body["inputs"].items()}
            outputs = {
                k: v.tolist() for k, v in model.run(body.get("signature_name"), inputs).items()
            }
        except (ValueError, KeyError) as error:
            return self.reply(400, {"error": str(error)})
        except LookupError as error:
            return self.reply(404, {"error": str(error)})
        return self.reply(200, {"outputs": outputs if len(outputs) > 1 else outputs.popitem()[1]})

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = Server(sys.argv[1])
    rpc = grpc.server(ThreadPoolExecutor(1), options=[("grpc.max_receive_message_length", -1)])
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(server, rpc)
    rpc_port = rpc.add_insecure_port("127.0.0.1:0")
    rpc.start()
    http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    print(http.server_port, rpc_port, flush=True)
    sys.stdin.read()  # ends with the test that started it
