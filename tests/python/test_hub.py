"""Downloads, from a mock of the Hub on this machine."""

import ctypes
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import capi
import pytest
from capi import FoveaError, create, lib
from checkpoints import transformers_resnet
from colours import with_room_for
from safetensors.numpy import save

FIRST, SECOND = "a" * 40, "b" * 40
TOKEN = "hf_made_up_for_this_test"
WEIGHTS = "model.safetensors"
TENSORS = transformers_resnet().tensors
FILES = {
    "config.json": b'{"model_type": "resnet"}',
    "preprocessor_config.json": b'{"size": 64}',
    WEIGHTS: save(TENSORS),
}
HALF = len(FILES[WEIGHTS]) // 2


class Handler(BaseHTTPRequestHandler):
    """Answers /owner/name/resolve/REVISION/FILE. Weights redirect to any `storage`."""

    def do_GET(self):
        hub = self.server
        *repository, revision, name = map(unquote, urlsplit(self.path).path.split("/"))
        commit = hub.refs.get(revision, revision)
        content = hub.commits.get(commit, {}).get(name)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.ranges else 0
        token = self.headers.get("Authorization")
        hub.requests.append(SimpleNamespace(name=name, start=start, token=token, path=self.path))
        hub.on_request(name)

        if hub.refusal or repository != ["", "owner", "name", "resolve"]:
            return self.answer(hub.refusal or 401, {}, b"a page of excuses")
        headers = {"X-Repo-Commit": commit} if commit in hub.commits else {}
        if content is None:
            return self.answer(404, headers, b"not found")
        if hub.storage and name == WEIGHTS:
            headers |= {"Location": hub.storage.url + self.path, "X-Linked-Size": len(content)}
            return self.answer(302, headers, b"moved")
        if start >= len(content):
            return self.answer(416, headers, b"")
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        limit = hub.cuts.pop(0) if name == WEIGHTS and hub.cuts else None
        return self.answer(206 if start else 200, headers, content[start:], limit)

    do_HEAD = do_GET

    def answer(self, code, headers, content, limit=None):
        self.send_response(code)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[:limit])

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refs, self.commits = {"main": FIRST}, {FIRST: dict(FILES)}
        self.requests, self.on_request = [], lambda name: None
        self.cuts = []  # the next answers with weights break off after so many bytes
        self.ranges, self.refusal, self.storage = True, None, None
        self.context = None  # for TLS
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def get_request(self):
        connection, address = super().get_request()
        if self.context:
            connection = self.context.wrap_socket(connection, server_side=True)
        return connection, address

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def starts(self):
        """Where each request for the weights began."""
        return [request.start for request in self.requests if request.name == WEIGHTS]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("HF_", "SSL_CERT_")) or name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)
    with Hub() as server:
        server.home = tmp_path / "cache/hub/owner/name"
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("FOVEA_CACHE", str(tmp_path / "cache"))
        yield server


@pytest.fixture
def storage(hub):
    """A second server, to which the first redirects."""
    with Hub() as hub.storage:
        yield hub.storage


Progress = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64
)


class Options(ctypes.Structure):
    _fields_ = (("size", ctypes.c_size_t), ("progress", Progress), ("user", ctypes.c_void_p))


def fetch(name="owner/name", progress=lambda what, done, total: True):
    callback = Progress(lambda _, what, done, total: progress(what.decode(), done, total))
    options = Options(ctypes.sizeof(Options), callback)
    lib.fv_model_free(create(lib.fv_model_read, f"hf:{name}", ctypes.byref(options)))


def assert_fails(status, words, *arguments, **options):
    with pytest.raises(FoveaError) as caught:
        fetch(*arguments, **options)
    assert words in caught.value.message
    assert caught.value.message.startswith("hf:")
    assert TOKEN not in caught.value.message
    assert caught.value.status == status


def assert_landed(hub, commit=FIRST):
    found = {path.name: path.read_bytes() for path in (hub.home / commit).iterdir()}
    assert found == hub.commits[commit]


def interrupt(hub):
    """Leaves the first half of the weights in the cache."""
    hub.cuts = [HALF, 0]
    assert_fails(capi.IO, "model.safetensors: the download failed")
    assert not (hub.home / FIRST).exists()
    hub.requests.clear()


def test_downloads_once_with_progress(hub):
    reports = []
    fetch(progress=lambda *report: reports.append(report) or True)
    assert_landed(hub)
    assert reports[-1] == (WEIGHTS, len(FILES[WEIGHTS]), len(FILES[WEIGHTS]))
    hub.requests.clear()
    fetch()
    fetch(f"owner/name@{FIRST}")
    assert hub.requests == []


def test_offline(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "True")
    assert_fails(capi.NOT_FOUND, "HF_HUB_OFFLINE")
    assert hub.requests == []
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    fetch()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    fetch()


@pytest.mark.parametrize(("variable", "below"), [("XDG_CACHE_HOME", "."), ("HOME", ".cache")])
def test_default_cache(hub, monkeypatch, tmp_path, variable, below):
    monkeypatch.delenv("FOVEA_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    monkeypatch.setenv(variable, str(tmp_path))
    hub.home = tmp_path / below / "fovea/hub/owner/name"
    fetch()
    assert_landed(hub)


def test_revision_with_shards(hub):
    files = {name: f"part {i % 2}.safetensors" for i, name in enumerate(TENSORS)}
    hub.refs["refs/pr/1"] = SECOND
    hub.commits[SECOND] = {
        file: save({name: TENSORS[name] for name in TENSORS if files[name] == file})
        for file in set(files.values())
    } | {"model.safetensors.index.json": json.dumps({"weight_map": files}).encode()}
    fetch("owner/name@refs/pr/1")
    assert_landed(hub, SECOND)


def test_files_come_from_one_commit(hub):
    hub.commits[SECOND] = dict.fromkeys(FILES, b"pushed meanwhile")
    hub.on_request = lambda _: hub.refs.update(main=SECOND)
    fetch()
    assert_landed(hub)


def test_broken_connection_is_resumed_at_once(hub, storage):
    storage.cuts = [1000, 500]
    fetch()
    assert storage.starts() == [0, 1000, 1500]
    assert_landed(hub)


@pytest.mark.parametrize("ranges", [True, False])
def test_later_run_resumes_where_the_server_can(hub, ranges):
    interrupt(hub)
    hub.ranges = ranges
    fetch()
    assert hub.starts() == [HALF if ranges else 0]
    assert_landed(hub)


def test_changed_file_is_not_resumed(hub):
    interrupt(hub)
    hub.refs["main"] = SECOND
    hub.commits[SECOND] = FILES | {WEIGHTS: save(transformers_resnet(False).tensors)}
    fetch()
    assert_landed(hub, SECOND)


def test_overlong_partial_file_is_replaced(hub):
    interrupt(hub)
    (hub.home / f"{FIRST}.partial/{WEIGHTS}.partial").write_bytes(bytes(4 * HALF))
    fetch()
    assert_landed(hub)


def test_a_full_disk_leaves_no_checkpoint_and_is_resumed(hub, fovea):
    done = fovea("inspect", "hf:owner/name", preexec_fn=with_room_for(HALF))
    assert (done.returncode, "File too large" in done.stderr) == (1, True)
    assert not (hub.home / FIRST).exists()
    fetch()
    assert_landed(hub)
    assert hub.starts()[-1] == HALF


def test_size_is_checked(hub, storage):
    storage.commits[FIRST][WEIGHTS] = b"<html>Sign in</html>"
    assert_fails(capi.IO, f"expected {len(FILES[WEIGHTS]):,} bytes, received 20")
    storage.commits[FIRST] = FILES
    fetch()
    assert_landed(hub)


def test_cancelling(hub):
    assert_fails(capi.CANCELLED, "cancelled", progress=lambda what, done, _: done < 1000)
    assert not (hub.home / FIRST).exists()
    fetch()
    assert_landed(hub)


def test_stall_times_out(hub, monkeypatch):
    over = threading.Event()
    hub.on_request = lambda _: over.wait(60)
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
    assert_fails(capi.IO, "too slow")
    over.set()


def test_second_process_waits_for_the_first(hub):
    begun, waiting = threading.Event(), threading.Event()

    def hold(name):
        if name == WEIGHTS:
            begun.set()
            waiting.wait(60)

    hub.on_request = hold
    command = [sys.executable, "-c", "import capi; capi.Model('hf:owner/name')"]
    with subprocess.Popen(command, cwd=Path(__file__).parent) as first:
        assert begun.wait(60)
        fetch(progress=lambda what, *_: ("waiting" in what and waiting.set()) or True)
    assert first.returncode == 0
    assert waiting.is_set()
    assert hub.starts() == [0]
    assert_landed(hub)


def test_token_stays_with_the_hub(hub, storage, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN + "\r\n")
    fetch()
    assert {request.token for request in hub.requests} == {f"Bearer {TOKEN}"}
    assert [request.token for request in storage.requests] == [None]


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        (401, capi.NOT_FOUND, "check the name, and that HF_TOKEN is valid"),
        (403, capi.IO, "accept the model's terms"),
        (404, capi.NOT_FOUND, "no such model or revision"),
        (503, capi.IO, "HTTP 503; try again later"),
        (200, capi.IO, "check HF_ENDPOINT"),
    ],
)
def test_refusals(hub, monkeypatch, code, status, words):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub.refusal = code
    assert_fails(status, words)
    assert not hub.home.exists()


def test_other_architecture_is_refused_before_its_weights(hub):
    hub.commits[FIRST]["config.json"] = b'{"model_type": "vit"}'
    assert_fails(capi.UNSUPPORTED, "'vit'")
    assert hub.starts() == []


def test_repository_without_safetensors(hub):
    del hub.commits[FIRST][WEIGHTS]
    assert_fails(capi.NOT_FOUND, "there is no model.safetensors")
    hub.commits[FIRST]["pytorch_model.bin"] = b"PK"
    assert_fails(capi.UNSUPPORTED, "only Python can read")


@pytest.mark.parametrize(
    "name",
    ["", "name", "a/b/c", "../name", "owner/..", "/name", "a/b?c", "a/b@", "a/b@..", "a/b@c/../d"],
)
def test_bad_names(hub, name):
    assert_fails(capi.ARGUMENT, "expected hf:OWNER/NAME", name)
    assert hub.requests == []


def test_proxy(hub, monkeypatch):
    with Hub() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        fetch()
        assert hub.requests == []
        assert all(request.path.startswith(hub.url) for request in proxy.requests)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize(
    "variable", ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR"]
)
def test_certificates(hub, monkeypatch, tmp_path, variable):
    for command in (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out hub.pem "
        "-subj /CN=hub -addext subjectAltName=IP:127.0.0.1",
        "rehash .",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    hub.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    hub.context.load_cert_chain(tmp_path / "hub.pem", tmp_path / "key")
    monkeypatch.setenv("HF_ENDPOINT", hub.url.replace("http", "https") + "/")
    assert_fails(capi.IO, "certificate")
    monkeypatch.setenv(variable, str(tmp_path if "DIR" in variable else tmp_path / "hub.pem"))
    fetch()
    assert_landed(hub)
