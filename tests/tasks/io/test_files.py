import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import pytest

from topolocate.schemas.errors import InputError
from topolocate.tasks.io import archives, files
from topolocate.tasks.io.archives import walk
from topolocate.tasks.io.files import files_in, is_stray, open_binary, stem

COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, link=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        if link:
            info = tarfile.TarInfo("link")
            info.type, info.linkname = tarfile.SYMTYPE, str(link)
            archive.addfile(info)
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def contents(folder, packed):
    (folder / "packed").write_bytes(packed)
    return {file.inner: file.path.read_bytes() for file in walk(folder / "packed")}


@pytest.mark.parametrize(
    "name",
    [".DS_Store", "README", "readme.md", "License", "Thumbs.db", "~$a.csv", "a.xml.part", "a.csv~"],
)
def test_strays(name):
    assert is_stray(Path(name))


@pytest.mark.parametrize("name", ["licences.csv", "license.jsonl", "readme-corpus.xml", "parts"])
def test_not_strays(name):
    assert not is_stray(Path(name))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("wotr.tar.xz", "wotr"),
        ("news.JSONL.gz", "news"),
        ("letters.v2.csv", "letters.v2"),
        ("a.sgm.dtdvalidated", "a"),
        ("a.tgz", "a"),
        ("a.zip", "a"),
        ("run.2024", "run.2024"),
        ("plain", "plain"),
    ],
)
def test_stem(name, expected):
    assert stem(Path(name)) == expected


@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
def test_compression_is_told_by_content(tmp_path, compress):
    (tmp_path / "a").write_bytes(compress(b"one\n") + compress(b"two\n"))
    with open_binary(tmp_path / "a") as stream:
        assert list(stream) == [b"one\n", b"two\n"]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_cut_stream_is_an_error(tmp_path, compress):
    (tmp_path / "a").write_bytes(compress(b"one two three" * 50)[:-9])
    with pytest.raises(InputError, match="a: cut short"), open_binary(tmp_path / "a") as stream:
        stream.read()


def test_a_folder_that_links_to_itself_is_read_once(tmp_path):
    (tmp_path / "a.txt").touch()
    (tmp_path / "again").symlink_to(tmp_path)
    assert list(files_in(tmp_path)) == [tmp_path / "a.txt"]


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: lzma.compress(tarred(members))])
def test_archives_are_walked_in_order_without_strays(tmp_path, pack):
    members = {"b/2.txt": b"2", "a.txt": b"1", "__MACOSX/a.txt": b"x", "b/README": b"x"}
    assert list(contents(tmp_path, pack(members)).items()) == [("a.txt", b"1"), ("b/2.txt", b"2")]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "{}/out.txt"])
def test_members_cannot_leave(tmp_path, monkeypatch, pack, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(InputError, match="points outside the archive"):
        contents(tmp_path, pack({name.format(tmp_path): b"x"}))
    assert [path.name for path in tmp_path.iterdir()] == ["packed"]


def test_links_are_not_followed(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "a.tar").write_bytes(tarred({"link/a.txt": b"x"}, link=tmp_path / "outside"))
    assert [(f.inner, f.path.read_bytes()) for f in walk(tmp_path / "a.tar")] == [
        ("link/a.txt", b"x")
    ]
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize(
    "packed",
    [
        zipped({"a": b"x" * 99})[:-30],
        tarred({"a": b"x" * 999})[:1000],
        tarred({"a": b"x", "b": b"y"})[:1024],
        gzip.compress(tarred({"a": b"x"}))[:-4],
    ],
    ids=["zip", "in a member", "between members", "in the checksum"],
)
def test_a_cut_archive_is_an_error(tmp_path, packed):
    with pytest.raises(InputError, match="cut short or damaged"):
        contents(tmp_path, packed)


def test_expansion_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FREE_EXPANSION", 2**20)
    blank = b" " * 2**21
    with pytest.raises(InputError, match="more than 200 times"):
        contents(tmp_path, zipped({"a": blank}))
    (tmp_path / "a.gz").write_bytes(gzip.compress(blank))
    with pytest.raises(InputError, match="200 times"), open_binary(tmp_path / "a.gz") as stream:
        stream.read()


def test_inner_archives_share_one_allowance(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FREE_EXPANSION", 2**20)
    inner = zipped({"a": b" " * 2**19})
    with pytest.raises(InputError, match="more than 200 times"):
        contents(tmp_path, zipped({f"{n}.zip": inner for n in range(4)}))


def test_nesting_and_members_are_limited(tmp_path, monkeypatch):
    packed = zipped({"a.zip": zipped({"b.zip": zipped({"c.txt": b"x"})})})
    assert contents(tmp_path, packed) == {"a.zip/b.zip/c.txt": b"x"}
    with pytest.raises(InputError, match="nested more than 3 deep"):
        contents(tmp_path, zipped({"more.zip": packed}))
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="more than 2 files"):
        contents(tmp_path, zipped(dict.fromkeys("abc", b"x")))
