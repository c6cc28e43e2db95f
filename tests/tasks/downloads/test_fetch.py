"""Fetching from a server on this machine that fails in the ways that real ones do."""

import errno
import hashlib
import io
import logging
import random
import re
import signal
import socket
import ssl
import subprocess
import sys
import tarfile
import threading
import tomllib
import zipfile
from dataclasses import replace
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from filelock import FileLock

from topolocate.flows.gazetteer import built_index
from topolocate.models.gazetteer.lookup import Gazetteer
from topolocate.schemas import downloads
from topolocate.schemas.downloads import Dataset, File
from topolocate.schemas.errors import SettingsError, TopolocateError
from topolocate.schemas.rasters import RasterSettings
from topolocate.tasks.downloads import download
from topolocate.tasks.downloads import fetch as module
from topolocate.tasks.downloads.fetch import fetch
from topolocate.tasks.network.elmo import find_elmo

BODY = random.Random(0).randbytes(100_000)
SHA = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path.startswith("/moved"):
            return self.answer(302, {"Location": self.path.removeprefix("/moved"), "ETag": '"x"'})
        wanted = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(wanted)
        if server.statuses:
            return self.answer(server.statuses.pop(0), {})
        if self.path not in server.files:
            return self.answer(404, {})
        body = server.files[self.path]
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        headers = {server.validator: tag, "Content-Type": server.kind}
        if not (wanted and server.ranges and self.headers.get("If-Range", tag) == tag):
            return self.answer(200, headers, body)
        if wanted >= len(body):
            return self.answer(416, {"Content-Range": f"bytes */{len(body)}"})
        first = wanted - server.shift
        part = body[first:][: server.most]
        headers["Content-Range"] = f"bytes {first}-{first + len(part) - 1}/{len(body)}"
        return self.answer(206, headers, part)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: self.server.cuts.pop(0)] if body and self.server.cuts else body)
        self.server.after()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """While it runs, every source is at this server, with the path of its real address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.starts, server.cuts, server.statuses = {"/x": BODY}, [], [], []
        server.validator, server.ranges, server.kind = "ETag", True, "application/octet-stream"
        server.after, server.shift, server.most = lambda: None, 0, None
        server.handle_error = lambda *arguments: None  # a client may hang up

        def local(source):
            files = (
                replace(f, url=re.sub("https://[^/]+", server.url, f.url)) for f in source.files
            )
            return replace(source, files=tuple(files))

        server.sources = {name: local(source) for name, source in downloads.SOURCES.items()} | {
            "fixed": Dataset("", (File(f"{server.url}/moved/x", "corpora/x.bin", SHA),)),
            "daily": Dataset("", (File(f"{server.url}/moved/x", "corpora/x.bin"),)),
        }
        monkeypatch.setattr(module, "SOURCES", server.sources)
        monkeypatch.setattr(downloads, "_GEONAMES", f"{server.url}/export/dump")
        monkeypatch.setattr(downloads, "_GEOFABRIK", server.url)
        monkeypatch.setattr(download, "WAITS", (0, 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def serve(server, name, *bodies):
    for file, body in zip(server.sources[name].files, bodies, strict=True):
        server.files[file.url.removeprefix(server.url)] = body


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def visible(folder):
    return sorted(p.name for p in folder.glob("[!.]*"))


def leftovers(folder):
    return [p.name for p in folder.rglob(".*") if p.suffix != ".lock"]


def interrupt(server, name, workspace):
    server.cuts = [30_000, 0, 0]
    with pytest.raises(TopolocateError, match="corpora/x.bin: could not download .* are kept"):
        fetch([name], workspace)
    assert visible(workspace / "corpora") == []
    server.starts.clear()


@pytest.mark.parametrize("name", ["fixed", "daily"])
def test_a_broken_connection_resumes_for_as_long_as_it_gains(server, tmp_path, name):
    server.cuts = [20_000] * 4
    (path,) = fetch([name], tmp_path)
    assert path == tmp_path / "corpora/x.bin" and path.read_bytes() == BODY
    assert server.starts == [0, 20_000, 40_000, 60_000, 80_000]
    assert leftovers(tmp_path) == []


@pytest.mark.parametrize(
    "name, validator, start",
    [
        ("daily", "ETag", 30_000),
        ("daily", "Last-Modified", 30_000),
        ("fixed", "X-None", 30_000),
        ("daily", "X-None", 0),  # nothing could tell that the file had changed in between
    ],
)
def test_a_later_fetch_resumes_where_that_is_safe(server, tmp_path, name, validator, start):
    server.validator = validator
    interrupt(server, name, tmp_path)
    assert fetch([name], tmp_path)[0].read_bytes() == BODY
    assert server.starts == [start]


@pytest.mark.parametrize("size", [100_000, 30_000, 10])
def test_the_halves_of_two_versions_are_never_joined(server, tmp_path, size):
    interrupt(server, "daily", tmp_path)
    server.files["/x"] = BODY[::-1][:size]
    assert fetch(["daily"], tmp_path)[0].read_bytes() == BODY[::-1][:size]


def test_a_server_that_cannot_resume(server, tmp_path):
    server.ranges, server.cuts = False, [30_000] * 50
    with pytest.raises(TopolocateError, match="could not download"):
        fetch(["fixed"], tmp_path)
    server.cuts = []
    assert fetch(["fixed"], tmp_path)[0].read_bytes() == BODY


def test_a_bad_checksum_leaves_nothing(server, tmp_path):
    server.files["/x"] = BODY[::-1]
    with pytest.raises(TopolocateError, match=f"corpora/x.bin: .*checksum is .*, not {SHA}"):
        fetch(["fixed"], tmp_path)
    assert visible(tmp_path / "corpora") == leftovers(tmp_path) == []


def test_a_missing_file_fails_alone_and_a_busy_server_is_asked_again(server, tmp_path):
    server.statuses = [404, 503, 429]
    with pytest.raises(TopolocateError, match=r"^corpora/lgl.xml: .*lgl.xml answered 404[^\n]*$"):
        fetch(["lgl", "fixed"], tmp_path)
    assert visible(tmp_path / "corpora") == ["x.bin"] and len(server.starts) == 4


def test_a_dead_server(server, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/x"
        server.sources["dead"] = Dataset("", (File(url, "corpora/x.bin"),))
        with pytest.raises(TopolocateError, match="could not download .* Check the connection"):
            fetch(["dead"], tmp_path)


@pytest.fixture
def authority(server, tmp_path, monkeypatch):
    """The server speaks TLS, under the self-signed certificate in the file that is returned."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    days = datetime(2020, 1, 1), datetime(2120, 1, 1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *days)
    certificate = builder.add_extension(hosts, False).sign(key, hashes.SHA256())
    pem, file = serialization.Encoding.PEM, tmp_path / "authority.pem"
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    file.write_bytes(certificate.public_bytes(pem) + key.private_bytes(pem, *plain))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http:", "https:")
    server.sources["secure"] = Dataset("", (File(f"{url}/x", "corpora/x.bin", SHA),))
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    return file


def test_the_users_own_certificate_authority(authority, tmp_path, monkeypatch):
    with pytest.raises(TopolocateError, match="is not trusted .* set SSL_CERT_FILE"):
        fetch(["secure"], tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(TopolocateError, match="SSL_CERT_FILE is .*gone.pem, which holds no"):
        fetch(["secure"], tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert fetch(["secure"], tmp_path)[0].read_bytes() == BODY


def test_the_users_proxy(server, tmp_path, monkeypatch):
    address = f"{server.url}/by-proxy"  # a proxy is asked for the whole address
    server.files[address] = BODY
    server.sources["proxied"] = Dataset("", (File(address, "corpora/x.bin", SHA),))
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("http_proxy", server.url.replace("http:", "htp:"))
    with pytest.raises(TopolocateError, match="proxy cannot be used"):
        fetch(["proxied"], tmp_path)
    monkeypatch.setenv("http_proxy", server.url)
    assert fetch(["proxied"], tmp_path)[0].read_bytes() == BODY


@pytest.mark.parametrize("shift, most", [(0, 25_000), (1000, None)], ids=["short", "shifted"])
def test_a_range_that_is_not_the_one_asked_for(server, tmp_path, shift, most):
    server.cuts, server.shift, server.most = [30_000], shift, most
    assert fetch(["daily"], tmp_path)[0].read_bytes() == BODY


def test_what_is_plainly_not_the_file_is_refused_without_a_checksum(server, tmp_path):
    good = zipped({"cities500.txt": "1\tParis"})
    for bad in (b"words", good.replace(b"Paris", b"Parts")):
        serve(server, "geonames", bad, b"a", b"b", b"c")
        with pytest.raises(TopolocateError, match="cities500.zip: .* not the expected file"):
            fetch(["geonames"], tmp_path)
    server.files["/x"] = b""
    with pytest.raises(TopolocateError, match="sent nothing"):
        fetch(["daily"], tmp_path)
    server.files["/x"], server.kind = b"<html>Sign in", "text/html; charset=utf-8"
    with pytest.raises(TopolocateError, match="a web page came"):
        fetch(["daily"], tmp_path)
    assert visible(tmp_path / "gazetteers") == visible(tmp_path / "corpora") == []


def test_an_unknown_name_is_refused_before_any_download(server, tmp_path):
    with pytest.raises(SettingsError, match='called "lgll". Choose from: wotr, lgl'):
        fetch(["fixed", "lgll"], tmp_path)
    assert server.starts == [] and list(tmp_path.iterdir()) == []


def test_a_country_comes_with_its_names_and_is_indexed_as_it_lands(server, tmp_path):
    row = "99000001\tZzyrg\tZzyrg\t\t-1\t37\tP\tPPL\tKE\t\t\t\t\t\t0\t\t0\tUTC\t2025-01-01\n"
    name = "1\t99000001\tfr\tZzyrgini\t\t\t\t\t\t\n"
    for path, content in (("KE", row), ("alternatenames/KE", name)):
        server.files[f"/export/dump/{path}.zip"] = zipped({"readme.txt": "Hi", "KE.txt": content})
    with pytest.raises(TopolocateError, match="NG.zip answered 404"):
        fetch(["geonames:ng, ke,"], tmp_path)
    assert visible(tmp_path / "gazetteers/geonames") == ["KE-names.zip", "KE.zip"]
    [match] = Gazetteer.open(built_index(tmp_path)).lookup("Zzyrgini")
    assert (match.place.id, match.languages) == ("99000001", {"fr"})


def test_an_extract_is_checked_to_be_one(server, tmp_path):
    server.files["/europe/monaco-latest.osm.pbf"] = b"\0\0\0\x0d\n\x09OSMHeader" + BODY
    server.files["/asia-latest.osm.pbf"] = BODY
    with pytest.raises(TopolocateError, match="asia.osm.pbf: .*not an OpenStreetMap extract"):
        fetch(["osm:asia", "osm:Europe/Monaco"], tmp_path)
    assert visible(tmp_path / "gazetteers/osm") == ["europe-monaco.osm.pbf"]


@pytest.mark.parametrize("name", ["geonames:Kenya", "geonames:", "osm:../x", "osm:", "osm"])
def test_a_region_that_cannot_be_one_is_refused_with_an_example(server, tmp_path, name):
    with pytest.raises(SettingsError, match="as in (geonames:KE,NG|osm:europe/monaco)"):
        fetch(["lgl", name], tmp_path)
    assert server.starts == []


def test_an_extract_that_could_not_be_read_is_not_fetched(server, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "osmium", None)
    with pytest.raises(TopolocateError, match=r"needs osmium.*lite\[osm\]"):
        fetch(["osm:europe/monaco"], tmp_path)
    assert server.starts == []


def test_what_is_there_is_kept_under_any_extension(server, tmp_path):
    (tmp_path / "corpora").mkdir()
    mine = [tmp_path / "corpora/x.bin", tmp_path / "corpora/wotr.tar.xz"]
    for path in mine:
        path.write_text("mine")
    assert fetch(["fixed", "wotr"], tmp_path) == mine
    assert server.starts == [] and [path.read_text() for path in mine] == ["mine"] * 2


def test_the_files_of_a_source_appear_together(server, tmp_path):
    serve(server, "elmo", b"{}", BODY)
    server.cuts = [2, 30_000, 0, 0]
    with pytest.raises(TopolocateError, match="elmo/weights.hdf5"):
        fetch(["elmo"], tmp_path)
    assert visible(tmp_path / "elmo") == []
    server.starts.clear()
    assert tuple(fetch(["elmo"], tmp_path)) == find_elmo(str(tmp_path / "elmo"))
    assert server.starts == [2, 30_000] and (tmp_path / "elmo/options.json").read_text() == "{}"


def test_two_fetches_do_not_write_one_file(server, tmp_path):
    (tmp_path / "corpora").mkdir()
    with (
        FileLock(tmp_path / "corpora/.x.bin.lock"),
        pytest.raises(TopolocateError, match="another fetch"),
    ):
        fetch(["fixed"], tmp_path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_not_taken_for_a_broken_connection(server, tmp_path, capfd):
    (tmp_path / "corpora").mkdir()
    (tmp_path / "corpora/.x.bin.part").symlink_to("/dev/full")
    with pytest.raises(OSError) as caught:
        fetch(["fixed"], tmp_path)
    assert caught.value.errno == errno.ENOSPC
    assert len(server.starts) == 1 and "Traceback" not in capfd.readouterr().err


def test_ctrl_c_stops_a_stalled_download(server, tmp_path):
    stalled, release = threading.Event(), threading.Event()
    server.cuts, server.after = [30_000], lambda: (stalled.set(), release.wait(60))
    code = (
        "import pathlib, signal, sys; from topolocate.tasks.downloads.download import download;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "download(sys.argv[1], pathlib.Path(sys.argv[2]), label='x', fixed=True)"
    )
    command = [sys.executable, "-c", code, f"{server.url}/x", tmp_path / "x.part"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert stalled.wait(60)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
        finally:
            release.set()
    assert len(server.starts) == 1


def test_progress_counts_from_the_bytes_in_hand(server, tmp_path, monkeypatch, caplog):
    interrupt(server, "fixed", tmp_path)
    caplog.set_level(logging.INFO, "topolocate")
    bars, real = [], download.progress
    monkeypatch.setattr(
        download, "progress", lambda *a, **k: bars.append(real(*a, **k)) or bars[-1]
    )
    fetch(["fixed"], tmp_path)
    assert [(bar.initial, bar.n, bar.total) for bar in bars] == [(30_000, 100_000, 100_000)]


def test_only_the_train_and_test_xml_of_wotr_is_kept(server, tmp_path):
    root = "WarOfTheRebellion-3f086ce/Toponym/trconll-classicxml"
    names = ["train/a-1.xml", "test/b-2.xml", "train/u.py", "devtest1/a.xml", "test/../../../x.xml"]
    serve(server, "wotr", zipped({f"{root}/{name}": "<doc/>" for name in names}))
    with pytest.raises(TopolocateError, match="corpora/wotr: .*checksum"):
        fetch(["wotr"], tmp_path)
    assert visible(tmp_path / "corpora") == leftovers(tmp_path) == []

    (file,) = server.sources["wotr"].files
    server.sources["wotr"] = Dataset("", (replace(file, sha256=None),))
    (folder,) = fetch(["wotr"], tmp_path)
    kept = {p for p in tmp_path.rglob("*") if p.is_file() and p.suffix != ".lock"}
    assert kept == {folder / name for name in names[:2]}


def test_the_real_corpora_pass_their_pinned_checksums(server, tmp_path, data):
    names = ["lgl", "trnews", "geovirus"]
    for name in names:
        serve(server, name, (data / f"corpora/{name}.xml").read_bytes())
    with tarfile.open(data / "corpora/wotr.tar.xz") as archive:
        members = {
            m.name.replace("wotr", "W/Toponym/trconll-classicxml", 1): archive.extractfile(m).read()
            for m in archive
            if m.isfile()
        }
    serve(server, "wotr", zipped(members))
    with pytest.raises(TopolocateError, match=r"^corpora/geowebnews.xml: [^\n]* 404[^\n]*$"):
        fetch(["corpora"], tmp_path)
    assert visible(tmp_path / "corpora") == ["geovirus.xml", "lgl.xml", "trnews.xml", "wotr"]
    assert [len(visible(tmp_path / "corpora/wotr" / s)) for s in ("train", "test")] == [1322, 322]


def test_the_command_lists_fetches_and_fails_with_one_message(server, tmp_path, command):
    def fetching(*names):
        return command("fetch", "-w", tmp_path, *names)

    assert "geonames-all" in fetching().stdout
    assert fetching("fixed").stdout == f"{tmp_path / 'corpora/x.bin'}\n"
    failed = fetching("lgl")
    assert failed.exit_code == 1 and "answered 404" in failed.stderr


def serve_rasters(server):
    (file,) = server.sources["elevation"].files
    server.sources["elevation"] = Dataset("", (replace(file, sha256=SHA),))
    for name in ("elevation", "development"):
        serve(server, name, BODY)
    serve(server, "vegetation", zipped({"gm_ve_v1.tif": BODY}))


def test_rasters_come_with_their_settings(server, tmp_path):
    serve_rasters(server)
    paths = fetch(["rasters"], tmp_path)
    paths[0].unlink()
    fetch(["rasters"], tmp_path)
    tables = tomllib.loads((tmp_path / "topolocate.toml").read_text())["rasters"]
    assert {tmp_path / "rasters" / table.pop("file") for table in tables.values()} == set(paths)
    assert {name: RasterSettings(**table).chosen_measure for name, table in tables.items()} == {
        "elevation": "point",
        "vegetation": "point",
        "water_distance": "distance",
        "development": "mean",
    }


def test_the_users_own_properties_are_left_alone(server, tmp_path):
    serve_rasters(server)
    config = tmp_path / "topolocate.toml"
    config.write_text("rasters = {}")
    with pytest.raises(TopolocateError, match=r"(?s)cannot be added to.*\[rasters.elevation\]"):
        fetch(["elevation"], tmp_path)
    assert config.read_text() == "rasters = {}" and visible(tmp_path / "rasters") == []

    mine = b'\xef\xbb\xbf[rasters.development]\r\nfile = "mine.tif" # no newline'
    config.write_bytes(mine)
    (tmp_path / "rasters/elevation.tif").write_text("mine")
    fetch(["elevation", "development"], tmp_path)
    assert config.read_bytes().startswith(mine)
    tables = tomllib.loads(config.read_text("utf-8-sig"))["rasters"]
    assert list(tables) == ["development", "elevation_etopo2022", "development_builtup"]


def test_every_source_is_fetched_securely_and_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs/gazetteers.md").read_text()
    for name, source in downloads.SOURCES.items():
        assert f"`{name}`" in manual
        assert all(file.url.startswith("https://") for file in source.files)
