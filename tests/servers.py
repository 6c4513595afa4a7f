"""Real servers on loopback, for the tests and the benchmarks."""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import botocore.config
import botocore.exceptions
import botocore.session
import psutil
import redis
import requests

ROOT = Path(__file__).parent.parent
AUXO = str(Path(sys.executable).with_name("auxo"))
KEYS = {"ada": "key-of-ada-0f3c", "bo": "key-of-bo-77d1"}
VISITOR_KEYS = [f"key-of-visitor-{n}" for n in range(80)]  # each of an owner who has nothing yet
READ_KEY, FRONT_END = "read-key-of-ada-51be", "https://charts.example"


def program(*names):
    path = f"{os.environ['PATH']}:{ROOT / '.tools/services/bin'}"
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def stalled_download(service, path, owner="ada"):
    """The status of an answer of which no more is then read."""
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", service.port))
        head = f"GET {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEYS[owner]}\r\n\r\n"
        connection.sendall(head.encode())
        yield int(connection.recv(20).split()[1])


def free_ports(count):
    """Below the range that outgoing connections draw on, so none takes one in the meantime."""
    ports = set()
    while len(ports) < count:
        port = 15_000 + secrets.randbelow(17_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports.add(port)
    return list(ports)


def until(condition, seconds=60, ignoring=()):
    """The first truthy value of `condition`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*ignoring):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"{condition} stayed false")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Server:
    """A process that can be stopped and started again. Its output goes to files in `folder`."""

    def __init__(self, folder, command, env=None):
        self.folder, self.command = Path(folder), list(map(str, command))
        self.folder.mkdir(parents=True, exist_ok=True)
        outside = {k: v for k, v in os.environ.items() if not k.startswith(("AUXO_", "AWS_"))}
        self.env = outside | {name: str(value) for name, value in (env or {}).items()}

    def launch(self):
        with (self.folder / "out").open("w") as out, (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, cwd=self.folder, stdout=out, stderr=log
            )
        return self

    def start(self):
        self.launch()
        try:
            until(lambda: self.process.poll() is not None or self.is_ready(), 120, (OSError,))
            assert self.process.poll() is None, self.log
        except BaseException:
            self.kill()
            raise
        return self

    def is_ready(self):
        return True

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def events(self, name):
        lines = map(json.loads, re.findall(r"^\{.*\}$", self.log, re.M))
        return [line for line in lines if line["event"] == name]

    def last_words(self):
        """The log of a start that fails."""
        try:
            assert self.launch().process.wait(120) == 1
        finally:
            self.kill()
        return self.log.splitlines()

    def family(self):
        with suppress(psutil.NoSuchProcess):
            head = psutil.Process(self.process.pid)
            return [head, *head.children(recursive=True)]
        return []

    def kill(self):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(30)

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Auxo(Server):
    """`auxo serve`, or one of the cluster's roles."""

    def __init__(self, folder, role="serve", workers=2, auxo=AUXO, **env):
        [self.port] = free_ports(1)
        self.role, self.url = role, f"http://127.0.0.1:{self.port}"
        self.data = Path(folder) / "data"
        options = {
            "serve": ["--port", self.port, "--data-dir", self.data, "--workers", workers],
            "api": ["--port", self.port],
            "worker": ["--workers", workers],
        }
        owners = KEYS | {f"visitor{n}": key for n, key in enumerate(VISITOR_KEYS)}
        keys = ",".join(f"{owner}:{key}" for owner, key in owners.items())
        access = {"AUXO_READ_KEYS": f"ada:{READ_KEY}", "AUXO_CORS_ORIGINS": FRONT_END}
        settings = {"AUXO_API_KEYS": keys, "TMPDIR": "/tmp"} | access | env
        super().__init__(folder, [auxo, role, *options[role]], settings)

    def is_ready(self):
        assert "Traceback" not in self.log, self.log[-3000:]
        path = {"serve": "/readyz", "api": "/healthz"}.get(self.role)
        return not path or requests.get(self.url + path, timeout=30).ok

    def child(self, name):
        """The current `redis`, `api` or `worker` process of `auxo serve`."""
        started = [event for event in self.events("process_started") if event["process"] == name]
        return psutil.Process(started[-1]["process_id"])

    def fitters_of(self, job):
        """The process ids that have started one of the job's parts, in order."""
        return [event["fitter"] for event in self.events("part_started") if event["job"] == job]

    def fitter(self, job, attempt=1):
        return psutil.Process(until(lambda: self.fitters_of(job)[attempt - 1 :])[0])

    @property
    def redis(self):
        """A client of the private Redis."""
        return redis.Redis.from_url(f"unix://{(self.data / 'redis.sock').readlink()}")

    def on_disk(self):
        """Every byte in the data folder. A rewrite of the log may remove files meanwhile."""

        def read():
            return b"".join(path.read_bytes() for path in self.data.rglob("*") if path.is_file())

        return until(read, ignoring=(FileNotFoundError,))

    def __exit__(self, *_):
        with suppress(subprocess.TimeoutExpired):
            self.stop()
        self.kill()


class Redis(Server):
    """On TCP, with a password and TLS."""

    def __init__(self, folder):
        [self.port], password = free_ports(1), secrets.token_hex(8)
        certificate, key = Path(folder) / "redis.crt", Path(folder) / "redis.key"
        options = f"""--bind 127.0.0.1 --port 0 --tls-port {self.port} --tls-auth-clients no
            --tls-cert-file {certificate} --tls-key-file {key} --requirepass {password}
            --appendonly yes --appendfsync always"""
        super().__init__(folder, [program("redis-server", "valkey-server"), *options.split()])
        sign = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1
            -subj /CN=redis -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {certificate}"""
        subprocess.run(sign.split(), check=True, capture_output=True)
        self.url = f"rediss://:{password}@127.0.0.1:{self.port}/0?ssl_ca_certs={certificate}"
        self.client = redis.Redis.from_url(self.url)

    def is_ready(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True


class S3(Server):
    """SeaweedFS, with one bucket."""

    def __init__(self, folder):
        names = [
            f"{role}.port{grpc}"
            for role in ("s3", "master", "volume", "filer")
            for grpc in ("", ".grpc")
        ]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        options = """server -s3 -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
            -s3.port.iceberg=0 -master.volumeSizeLimitMB=1024 -volume.max=32
            -master.raftHashicorp -master.electionTimeout=1s"""
        self.credentials = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        command = [program("weed"), *options.split(), *(f"-{n}={p}" for n, p in ports.items())]
        super().__init__(folder, command, self.credentials)
        self.client = botocore.session.get_session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.credentials["AWS_ENDPOINT_URL"],
            aws_access_key_id="test",
            aws_secret_access_key="test",
            config=botocore.config.Config(retries={"total_max_attempts": 1}, read_timeout=20),
        )

    def is_ready(self):
        with suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket="auxo")
            for _ in range(4):  # the first write goes through, and then it stalls for some 15 s
                self.client.put_object(Bucket="auxo", Key="ready", Body=b"yes")
                time.sleep(0.3)
            return True

    def settings(self, prefix):
        return self.credentials | {"AUXO_STORAGE_URL": f"s3://auxo/{prefix}"}

    def keys(self, prefix):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="auxo", Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", ())]
