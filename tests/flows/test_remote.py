"""An inbox and its results at URLs. scripts/with_s3.sh starts the S3 server on loopback."""

import io
import json
import os
import socket
import uuid

import fsspec
import pyarrow.parquet as pq
import pytest
from prefix_bucket import PrefixBucket
from samples import configure, feed, shards_done, write_feed

import topolocate
from topolocate.schemas.config import InboxSettings
from topolocate.schemas.errors import SettingsError
from topolocate.schemas.settings import validate


def s3_options(endpoint, secret="test"):
    return {
        "endpoint_url": endpoint,
        "key": "test",
        "secret": secret,
        "client_kwargs": {"region_name": "us-east-1"},
        "config_kwargs": {"retries": {"max_attempts": 0}, "proxies": {}},
    }


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def s3(monkeypatch):
    if not (endpoint := os.environ.get("TEST_S3_ENDPOINT")):
        pytest.skip("no S3 server: run under scripts/with_s3.sh")
    monkeypatch.setitem(fsspec.config.conf, "s3", s3_options(endpoint))
    fsspec.filesystem("s3").mkdir(bucket := uuid.uuid4().hex)
    return f"s3://{bucket}"


@pytest.fixture
def prefix(monkeypatch):
    """A mock of S3, with credentials for s3://archive/team/in/ and s3://archive/team/out/ alone."""
    with PrefixBucket(("team/in/", "team/out/")) as bucket:
        monkeypatch.setitem(fsspec.config.conf, "s3", s3_options(bucket.endpoint))
        yield bucket


@pytest.fixture(params=["s3", "file"])
def url(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else f"file://{tmp_path}/far"


def put(url, records, rest=""):
    with fsspec.open(url, "w") as file:
        file.write("".join(json.dumps(record) + "\n" for record in records) + rest)


def get(url):
    system, path = fsspec.url_to_fs(url)
    return system.cat_file(path)


def run(workspace, url, more="", **flags):
    places = f'source = "{url}/in"\nresults = "{url}/out/"'
    configure(workspace, tables=f"[inbox]\nshard_characters = 1500\n{places}\n{more}")
    return topolocate.run(workspace, prefect=False, **flags)


def test_an_inbox_at_a_url_is_resolved_as_a_local_one(url, tmp_path, command):
    workspace = tmp_path / "w"
    put(f"{url}/in/feed.jsonl", feed(100))
    put(f"{url}/in/old letters/año [1].jsonl", feed(2), rest="{oops\n")
    put(f"{url}/in/feed.jsonl.part", feed(1))
    first = run(workspace, url)
    [failure] = first.failures
    assert f"{url}/in/old letters/año [1].jsonl, line 3" in failure and shards_done(first) > 8
    [note] = first.notes
    assert note.startswith(f"{url}/in: skipped") and "feed.jsonl.part" in note
    reject = json.loads(get(f"{url}/out/rejects/old letters.jsonl"))
    assert reject == {"reason": failure, "record": "{oops"}
    assert len(get(f"{url}/out/old letters.jsonl").splitlines()) == 4
    assert run(workspace, url, dry_run=True).pending == []

    put(f"{url}/in/feed.jsonl", feed(101))
    assert shards_done(run(workspace, url)) == 1
    expected = command("resolve", write_feed(tmp_path, feed(101))).stdout_bytes
    assert get(f"{url}/out/feed.jsonl") == expected

    put(f"{url}/out/feed.jsonl", [])
    assert list(dict(run(workspace, url, dry_run=True).pending)) == ["publish inbox/feed.jsonl"]
    assert run(workspace, url).computed == [] and get(f"{url}/out/feed.jsonl") == expected
    assert not (workspace / "results/inbox").exists()


def test_superseded_parts_leave_the_url(url, tmp_path):
    for count in (60, 61, 30):
        put(f"{url}/in/feed.jsonl", feed(count))
        assert run(tmp_path / "w", url, 'format = "parquet"\npartitioned = true').ok
        system, root = fsspec.url_to_fs(f"{url}/out/feed.parquet")
        system.invalidate_cache()
        parts = [pq.read_table(io.BytesIO(system.cat_file(name))) for name in system.find(root)]
        assert len(parts) > 1 and sum(map(len, parts)) == 2 * count


@pytest.mark.parametrize("fault", ["bucket", "secret", "server"])
def test_an_s3_fault_is_one_message_and_the_rest_goes_on(s3, workspace, monkeypatch, fault):
    put(f"{s3}/in/feed.jsonl", feed(2))
    endpoint = os.environ["TEST_S3_ENDPOINT"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if fault == "server":
            endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        options = s3_options(endpoint, "wrong" if fault == "secret" else "test")
        monkeypatch.setitem(fsspec.config.conf, "s3", options)
        summary = run(workspace, url := s3 + "x" * (fault == "bucket"))
    [failure] = summary.failures
    assert failure.startswith(f"{url}/in: ") and "\n" not in failure and summary.results


def test_the_server_and_credentials_may_come_from_the_environment(s3, tmp_path, monkeypatch):
    put(f"{s3}/in/feed.jsonl", feed(2))
    endpoint = os.environ["TEST_S3_ENDPOINT"]
    options = {"config_kwargs": {"proxies": {}}, "skip_instance_cache": True}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    assert fsspec.filesystem("s3").s3.meta.endpoint_url == endpoint  # before any request
    assert not run(tmp_path / "w", s3).failures
    assert get(f"{s3}/out/feed.jsonl")


def line(name):
    return json.dumps({"text": f"Rain in {name}.", "toponyms": [name]}).encode() + b"\n"


@pytest.mark.parametrize("more", ["", 'format = "parquet"\npartitioned = true'])
def test_credentials_for_a_prefix_are_enough(prefix, tmp_path, more):
    for name in ("Oslo", "Lima"):
        prefix.objects["team/in/a.jsonl"] = line(name)
        summary = run(tmp_path, "s3://archive/team", more)
        assert summary.failures == []
        [result] = [content for key, content in prefix.objects.items() if "/out/" in key]
        row = pq.read_table(io.BytesIO(result)).to_pylist()[0] if more else json.loads(result)
        assert row["text"] == name
    assert all(asked for _, asked in prefix.denied)  # nothing of the bucket itself


def test_credentials_for_another_prefix_are_named_as_the_cause(prefix, tmp_path):
    [failure] = run(tmp_path, "s3://archive/others").failures
    assert failure.startswith("s3://archive/others/in: ") and "credentials" in failure


def test_credentials_for_a_prefix_are_enough_on_a_real_server(s3, tmp_path, monkeypatch):
    fsspec.filesystem("s3").makedirs("archive", exist_ok=True)
    put(f"{(url := f's3://archive/team/{uuid.uuid4().hex}')}/in/feed.jsonl", feed(2))
    options = s3_options(os.environ["TEST_S3_ENDPOINT"]) | {"key": "team", "secret": "team"}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    with pytest.raises(PermissionError):
        fsspec.filesystem("s3").ls("archive")
    assert run(tmp_path, url).failures == []
    assert len(get(f"{url}/out/feed.jsonl").splitlines()) == 4


@pytest.mark.parametrize("key, result", [("b.jsonl", "b"), ("c/2.jsonl", "c")])
def test_an_archived_object_costs_only_itself_and_is_read_once_restored(
    prefix, tmp_path, key, result
):
    names = {"a.jsonl": "Oslo", "b.jsonl": "Lima", "c/1.jsonl": "Bern", "c/2.jsonl": "Rome"}
    prefix.objects |= {f"team/in/{file}": line(name) for file, name in names.items()}
    prefix.archived.add(f"team/in/{key}")

    def found():
        files = (v for k, v in prefix.objects.items() if "/out/" in k and "rejects" not in k)
        return {json.loads(row)["text"] for file in files for row in file.splitlines()}

    for computes in (True, False):
        summary = run(tmp_path, "s3://archive/team")
        [failure] = summary.failures
        assert failure.startswith(f"s3://archive/team/in/{key}: ") and "storage class" in failure
        assert found() == set(names.values()) - {names[key]} and bool(summary.computed) == computes
        assert json.loads(prefix.objects[f"team/out/rejects/{result}.jsonl"])["reason"] == failure
    prefix.archived.clear()
    assert run(tmp_path, "s3://archive/team", dry_run=True).pending
    assert run(tmp_path, "s3://archive/team").ok and found() == set(names.values())
    assert not any("rejects" in key for key in prefix.objects)
    assert run(tmp_path, "s3://archive/team").computed == []


def test_results_at_a_file_url_keep_their_mode(tmp_path):
    for count in (1, 2):
        put(f"file://{tmp_path}/in/feed.jsonl", feed(count))
        assert run(tmp_path / "w", f"file://{tmp_path}").ok
        if count == 1:
            (result := tmp_path / "out/feed.jsonl").chmod(0o600)
            before = result.stat().st_ino
    assert result.stat().st_mode & 0o777 == 0o600 and result.stat().st_ino != before


@pytest.mark.parametrize(
    "table",
    [
        '[inbox]\nsource = "https://archive/texts?token=hunter2"',
        '[inbox]\nsource = "https://archive/texts/?hunter2"',
        '[inbox]\nsource = "HTTPS://hunter2@archive/texts"',
        '[inbox]\nsource = "https://archive/texts#access_token=hunter2"',
        '[inbox]\nsource = "zip://texts::https://archive/all.zip?X-Amz-Signature=hunter2"',
        '[inbox]\nsource = "archive/texts?token=hunter2"',
        '[inbox]\nsource = ["https://archive/texts?token=hunter2"]',
        '[inbox]\nresults = "abfs://texts/out?sv=2024&sig=hunter2"',
        '[inbox]\nresults = "webdav://hunter2@archive/out"',
        'inbox = "https://archive/texts?token=hunter2"',
    ],
)
def test_a_token_in_a_url_is_refused_and_not_shown(tmp_path, command, table):
    (tmp_path / "topolocate.toml").write_text(table)
    result = command("status", "-w", tmp_path)
    assert result.exit_code == 2 and "hunter2" not in result.output


@pytest.mark.parametrize("key", ["source", "results"])
@pytest.mark.parametrize(
    "url",
    [
        "sftp://ann:hunter2@archive/texts",
        "s3://KEY:/hunter2/x@bucket/texts",
        "zip://texts::ftp://ann:hunter2@archive/all.zip",
        "sftp:/ann:hunter2@archive/texts",
        "ann:hunter2@archive/texts",
        ["sftp://ann:hunter2@archive/texts"],
    ],
)
def test_a_password_in_a_url_is_refused_and_not_shown(key, url):
    with pytest.raises(SettingsError, match=f"`{key}` holds a password") as caught:
        validate(InboxSettings, {key: url}, "topolocate.toml")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "sftp://ann@archive:22/texts@noon",
        "sftp://ann@[::1]/texts",
        "s3://bucket/10:30@noon",
        "abfs://texts@account.dfs.core.windows.net/in",
        "file:///a:b@c",
        "file:///why?/x#y=1",
        "s3://bucket/what?/year=2020",
        "https://archive/@ann/texts",
        "github://org:repo@main/texts",
        "zip://texts::sftp://ann@archive/all.zip",
    ],
)
def test_other_signs_are_no_secret(url):
    assert validate(InboxSettings, {"source": url}, "topolocate.toml").source == url


def test_an_unknown_protocol_is_one_message(workspace):
    assert run(workspace, "s4://bucket").failures == ["s4://bucket/in: Protocol not known: s4"]


def test_a_source_that_is_mistyped_or_a_file_is_named_and_costs_no_shard(url, tmp_path):
    put(f"{url}/in/feed.jsonl", feed(20))
    assert shards_done(run(tmp_path / "w", url))
    for source, message in (("inn", "holds no files"), ("in/feed.jsonl", "is a file")):
        configure(tmp_path / "w", tables=f'[inbox]\nsource = "{url}/{source}"')
        summary = topolocate.run(tmp_path / "w", prefect=False)
        [said] = summary.notes + summary.failures
        assert said.startswith(f"{url}/{source} {message}")
    assert run(tmp_path / "w", url).computed == []
