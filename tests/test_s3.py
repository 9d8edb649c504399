"""Records and runs on a real S3 server on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
import requests
from helpers import QUICK_MODEL, TINY, free_port

pytestmark = pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS's weed")


@pytest.fixture
def server(tmp_path):
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    keys = {"accessKey": "dummy", "secretKey": "dummy"}
    users = {"identities": [{"name": "test", "credentials": [keys], "actions": ["Admin"]}]}
    (tmp_path / "s3.json").write_text(json.dumps(users))
    flags = {**ports, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "dir": tmp_path, "s3": "true"}
    flags |= {"s3.config": tmp_path / "s3.json", "s3.port.iceberg": 0, "master.telemetry": "false"}
    flags |= {"master.volumeSizeLimitMB": 64, "volume.max": 20}
    line = ["weed", "server", *(f"-{name}={value}" for name, value in flags.items())]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            endpoint = f"http://127.0.0.1:{ports['s3.port']}"
            for _ in range(120):
                try:
                    requests.get(endpoint, timeout=5)
                    break
                except requests.ConnectionError:
                    time.sleep(0.5)
            bucket = f"http://127.0.0.1:{ports['filer.port']}/buckets/seld/"
            requests.post(bucket, timeout=30).raise_for_status()
            yield endpoint
        finally:
            process.kill()


@pytest.mark.slow
def test_build_train_and_predict_through_s3(server, data, scene, tmp_path):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    environment |= {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}
    environment |= {"S3_ENDPOINT": server, "AWS_REGION": "us-east-1", "HOME": str(tmp_path)}
    environment["AWS_EC2_METADATA_DISABLED"] = "true"

    def run(*arguments, status=0):
        line = [sys.executable, "-m", "seld_tf", *arguments]
        done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    sets = [f"--set={item}" for item in (*TINY, *QUICK_MODEL)]
    train = ["train", "--records", "s3://seld/records", "--out", "s3://seld/run", *sets]
    run("build", "--data", data, "--out", "s3://seld/records")
    assert "step 2" in run(*train) and "already trained" in run(*train)
    assert "choose another folder" in run(*train, "--fold=2", status=1)
    assert run("predict", "--model", "s3://seld/run", scene).startswith("class,onset")
