"""Hub models load from a cold, half-filled or warm cache, served here by a hub on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from tiny import tiny_bert

from topolocate.models import hub
from topolocate.schemas.errors import HubUnreachable, ModelError

NAME = "someone/tiny"


class Hub(BaseHTTPRequestHandler):
    def answer(self, send):
        server, path = self.server, self.path.partition("?")[0]
        server.asked.append(path)
        name = path.rpartition("/")[2]
        status, body, headers = 200, b"", {}
        if server.down:
            status = 501
        elif NAME not in path:
            status, headers = 404, {"X-Error-Code": "RepoNotFound"}
        elif "/tree/" in path:
            files = server.files.items()
            rows = [{"type": "file", "path": n, "size": len(b), "oid": oid(b)} for n, b in files]
            body = json.dumps(rows).encode()
        elif "/resolve/" in path:
            body = server.files[name]
            headers = {"ETag": oid(body), "X-Repo-Commit": path.split("/")[-2]}
        else:
            body = json.dumps({"id": NAME, "sha": server.commit}).encode()
        self.send_response(status)
        for header in {"Content-Length": len(body), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if send else b"")

    def do_GET(self):
        self.answer(True)

    def do_HEAD(self):
        self.answer(False)

    def log_message(self, *_):
        pass


def oid(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture
def server(bert, tmp_path, monkeypatch):
    from huggingface_hub import hf_api

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {file.name: file.read_bytes() for file in bert.iterdir()}
        server.asked, server.down, server.commit = [], False, "a" * 40
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        hub.pinned.cache_clear()
        yield server
        server.shutdown()
        hub.pinned.cache_clear()


def test_a_cold_cache_is_filled_and_a_warm_one_asks_nothing(server):
    assert hub.tokenizer(NAME).tokenize("Ab") == ["A", "##b"]
    server.asked.clear()
    hub.pinned.cache_clear()
    assert hub.tokenizer(NAME).tokenize("Ab") == ["A", "##b"]
    assert server.asked == []


@pytest.mark.parametrize("lost", ["tokenizer_config.json", "tokenizer.json", "model.safetensors"])
def test_a_half_filled_cache_is_repaired(server, lost):
    file = hub.snapshot(NAME) / lost
    file.resolve().unlink()
    file.unlink(missing_ok=True)
    assert hub.tokenizer(NAME).tokenize("Ab") == ["A", "##b"]
    assert file.read_bytes() == server.files[lost]


def test_a_model_keeps_its_revision_when_the_hub_moves_on(server):
    assert hub.pinned(NAME) == hub.pinned(f"{NAME}@v2") == f"{NAME}@{'a' * 40}"
    server.commit = "b" * 40
    hub.pinned.cache_clear()
    assert hub.snapshot(NAME).name == "a" * 40
    assert hub.snapshot(f"{NAME}@{'b' * 40}").name == "b" * 40


def test_a_hub_that_is_down_is_told_from_a_wrong_name(server):
    with pytest.raises(ModelError, match='"nobody/nothing" cannot be downloaded') as raised:
        hub.snapshot("nobody/nothing")
    assert not isinstance(raised.value, HubUnreachable)
    server.down = True
    with pytest.raises(HubUnreachable):
        hub.snapshot(NAME)


def test_a_cased_folder_without_its_tokenizer_settings_is_refused(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "bert")
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(ModelError, match="no tokenizer_config.json"):
        hub.tokenizer(folder)
