"""Lists the events in a recording, as `seld-tf predict` does, with the model on TF Serving.

    python client.py http://localhost:8501 recording.wav     # REST
    python client.py grpc://localhost:8500 recording.wav     # gRPC

The audio is resampled and sent one window at a time, so it may have any rate and length.
"""

import argparse
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import requests
from requests.adapters import HTTPAdapter, Retry

from seld_tf import SeldError
from seld_tf.events import extra_columns, format_events
from seld_tf.inference import Card, Model
from seld_tf.inference.frames import NAMES

TIMEOUT_SECONDS = 300
ATTEMPTS = 3  # at one recording, if its version is unloaded each time


class VersionGoneError(SeldError):
    """The server has unloaded the version that a recording began with."""


def refusal(where: str, message: str) -> SeldError:
    """TF Serving says that a version is not found, or has no handle while it is being unloaded."""
    gone = "Servable not found" in message or "handle for servable" in message
    return (VersionGoneError if gone else SeldError)(f"{where}: {message}")


class Rest:
    """TF Serving's REST API, in its columnar format."""

    def __init__(self, address: str, name: str) -> None:
        self._session, self._url = requests.Session(), f"{address.rstrip('/')}/v1/models/{name}"
        patient = Retry(total=4, read=1, backoff_factor=0.5, allowed_methods=None)  # for a restart
        self._session.mount(self._url, HTTPAdapter(max_retries=patient))
        self._version = self._send("GET", "/metadata")["model_spec"]["version"]

    def call(self, signature: str, inputs: dict[str, np.ndarray]) -> dict[str, Any]:
        body = {"signature_name": signature, "inputs": {k: v.tolist() for k, v in inputs.items()}}
        outputs = self._send("POST", f"/versions/{self._version}:predict", body)["outputs"]
        return outputs if isinstance(outputs, dict) else {signature: outputs}  # a lone one is bare

    def _send(self, method: str, path: str, body: Any = None) -> Any:
        try:
            response = self._session.request(
                method, self._url + path, json=body, timeout=TIMEOUT_SECONDS
            )
            answer = response.json()
        except requests.RequestException as error:
            raise SeldError(f"{self._url}: {error}") from None
        if not response.ok:
            raise refusal(self._url, str(answer.get("error", response.status_code)))
        return answer


class Grpc:
    """TF Serving's PredictionService. Its protos import TensorFlow."""

    def __init__(self, address: str, name: str) -> None:
        import grpc
        from tensorflow_serving.apis import prediction_service_pb2_grpc

        # A window of audio is larger than gRPC's default limit of 4 MB.
        limits = [(f"grpc.max_{way}_message_length", -1) for way in ("send", "receive")]
        channel = grpc.insecure_channel(address.removeprefix("grpc://"), limits)
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        self._address, self._spec = address, {"name": name}

    def call(self, signature: str, inputs: dict[str, np.ndarray]) -> dict[str, Any]:
        import grpc
        import tensorflow as tf
        from tensorflow_serving.apis import predict_pb2

        request = predict_pb2.PredictRequest(
            model_spec={**self._spec, "signature_name": signature},
            inputs={key: tf.make_tensor_proto(value) for key, value in inputs.items()},
        )
        try:
            known = "version" in self._spec  # a server that has answered may only be restarting
            response = self._stub.Predict(request, TIMEOUT_SECONDS, wait_for_ready=known)
        except grpc.RpcError as error:
            raise refusal(self._address, error.details()) from None
        self._spec["version"] = response.model_spec.version
        return {key: tf.make_ndarray(value) for key, value in response.outputs.items()}


def newest_version(address: str, name: str) -> Model:
    """The served model. It keeps to this version, so that a new export cannot change the classes in
    the middle of a recording."""
    server = (Grpc if address.startswith("grpc://") else Rest)(address, name)
    text = server.call("card", {"ignored": np.array([""])})["card"][0]
    card = Card.from_json(json.loads(text), address)
    rate = np.array([card.sample_rate], np.int32)

    def run(waveform: np.ndarray) -> dict[str, np.ndarray]:
        outputs = server.call("serving_default", {"waveform": waveform, "sample_rate": rate})
        return {k: np.asarray(v, np.float32) for k, v in outputs.items() if k in NAMES}

    return Model.of_windows(card, run, "TF Serving")


class Served:
    """A served model, to use like one from `seld_tf.load`. When its version is unloaded, it moves
    to the newest, and begins the recording again. `adjust` is applied to each version."""

    def __init__(self, address: str, name: str, adjust: Callable[[Model], Model]) -> None:
        self._address, self._name, self._adjust = address, name, adjust
        self._model = adjust(newest_version(address, name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as `copy` asks, of an object that has no model yet
            raise AttributeError(name)
        if not callable(value := getattr(self._model, name)):
            return value

        def call(*arguments: Any, **options: Any) -> Any:
            for _ in range(ATTEMPTS - 1):
                try:
                    return getattr(self._model, name)(*arguments, **options)
                except VersionGoneError:
                    self._model = self._adjust(newest_version(self._address, self._name))
            return getattr(self._model, name)(*arguments, **options)

        return call


def connect(
    address: str, name: str = "seld", threshold: float | None = None, report_other: bool = False
) -> Served:
    """The last two arguments are those of `seld_tf.load`."""
    return Served(address, name, lambda m: m.with_threshold(threshold).with_others(report_other))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("address", help="http://HOST:PORT or grpc://HOST:PORT")
    parser.add_argument("audio")
    parser.add_argument("--name", default="seld", help="the model's name on the server")
    parser.add_argument("--mic", help="for a model that needs both formats: the MIC twin")
    args = parser.parse_args()
    try:
        model = connect(args.address, args.name)
        events = model.predict({"foa": args.audio, "mic": args.mic} if args.mic else args.audio)
        extras = extra_columns(events, bool(model.card.ambiguous), model.card.gives_distance)
        print(format_events(events, extras=extras), end="")
    except SeldError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
