import bz2
import gzip
import lzma
import random
import re
import tempfile
from collections import Counter
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

import topolocate
from topolocate.flows import wikipedia as flow
from topolocate.schemas.errors import InputError
from topolocate.schemas.records import Document, Toponym
from topolocate.schemas.wikipedia import WikipediaSettings
from topolocate.tasks.engine.step import Job, Output
from topolocate.tasks.families.family import Corpus, Part
from topolocate.tasks.io.store import read_documents, read_rows, write_documents
from topolocate.tasks.wikipedia import coordinates, dump, links, shards
from topolocate.tasks.wikipedia.coordinates import read_coordinates
from topolocate.tasks.wikipedia.geo_tags import read_geo_tags

HEAD = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">
<siteinfo><namespaces><namespace key="1">Talk</namespace></namespaces></siteinfo>
"""
TAIL = "</mediawiki>\n"
PARIS, LYON = (48.85, 2.35), (45.76, 4.84)


def page(number, title, text, namespace="<ns>0</ns>"):
    return (
        f"<page><title>{title}</title>{namespace}<id>{number}</id>\n"
        f"<revision><id>999</id><text>{escape(text)}</text></revision></page>\n"
    )


PLACES = [
    page(1, "Paris", "{{coord|48.85|2.35|display=title}}"),
    page(2, "Lutetia", "#REDIRECT [[Paris#History]]"),
    page(3, "Lutèce", "", '<ns>0</ns><redirect title="Lutetia"/>'),
    page(4, "Loop", "#REDIRECT [[Loop]]"),
    page(5, "Lyon", "{{coord|45.76|4.84|display=title}}"),
]
TRIPS = [
    page(10 + n, f"Trip {n}", f"Trip {n} left [[Lutèce]] for [[Lyon]], not [[Loop]].")
    for n in range(60)
] + [page(99, "Talk:Paris", "Is [[Paris]] big?", namespace="")]
XML = (HEAD + "".join(TRIPS + PLACES) + TAIL).encode()


def multistream(xml):
    return b"".join(bz2.compress(xml[at : at + 700]) for at in range(0, len(xml), 700))


PACKERS = {"plain": bytes, "bz2": bz2.compress, "multistream": multistream,
           "gz": gzip.compress, "xz": lzma.compress}  # fmt: skip


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setattr(shards, "MAX_WORKERS", 1)


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(dump, "RUN_BYTES", 1000)
    monkeypatch.setattr(dump, "_CHUNK_BYTES", 300)
    monkeypatch.setattr(shards, "BATCHES_PER_SHARD", 2)


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def run(tmp_path):
    """Run a job and those that it needs."""
    done = {}

    def run(value):
        if isinstance(value, list):
            return [run(item) for item in value]
        if isinstance(value, Output):
            return run(value.job) / value.name
        if not isinstance(value, Job):
            return value
        if value.id not in done:
            out = Path(tempfile.mkdtemp(dir=tmp_path))
            value.step(out, **{name: run(item) for name, item in value.arguments.items()})
            done[value.id] = out
        return done[value.id]

    return run


def found(folder):
    """How often each anchor has each point."""
    return Counter(
        (row["text"][start:end], (lat, lon))
        for file in shards.shard_files(folder, "paragraphs")
        for row in read_rows(file)
        for start, end, lat, lon in zip(*map(row.get, ("start", "end", "lat", "lon")), strict=True)
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


EXPECTED = {("Lutèce", PARIS): 60, ("Lyon", LYON): 60}


@pytest.mark.parametrize("packer", PACKERS)
def test_every_packing_gives_the_same_links(packer, run, save, small_shards):
    folder = run(flow.links([save("dump", PACKERS[packer](XML))]))
    assert found(folder) == EXPECTED
    assert shards.read_counts(folder)["pages"] == 66


def test_links_cross_parts_and_strays_are_ignored(run, save):
    files = [
        save("a.xml", HEAD + "".join(TRIPS) + TAIL),
        save("b.xml", "\ufeff" + (HEAD + "".join(PLACES) + TAIL).replace("\n", "\r\n")),
        save("empty.xml", HEAD + TAIL),
        save("index.txt.bz2", bz2.compress(b"554:10:AccessibleComputing\n")),
        save("README.md", "Notes"),
    ]
    assert found(run(flow.links(files))) == EXPECTED


def test_a_table_overrides_geo_tags_which_override_the_page(run, save):
    tags = "INSERT INTO `geo_tags` VALUES (7,1,'earth',1,10.5,20),(8,5,'earth',1,30,40);\n"
    files = [
        save("dump.xml", XML),
        save("a.sql.gz", gzip.compress(tags.encode())),
        save("b.csv", "Title;Latitude;lng\nlyon;1,5;2\nLyon;3;4\nNice;;\n"),
    ]
    folder = run(flow.links(files))
    assert found(folder) == {("Lutèce", (10.5, 20)): 60, ("Lyon", (1.5, 2)): 60}
    counts = shards.read_counts(folder)
    assert counts["titles dropped: listed again"] == counts["titles dropped: no coordinates"] == 1


SQL = r"""-- MariaDB dump
CREATE TABLE `geo_tags` (
  `gt_id` int(10) unsigned NOT NULL AUTO_INCREMENT,
  `gt_page_id` int(10) unsigned NOT NULL,
  `gt_globe` varbinary(32) NOT NULL,
  `gt_primary` tinyint(1) NOT NULL,
  `gt_name` varbinary(255) DEFAULT NULL,
  `gt_lat` decimal(11,8) DEFAULT NULL,
  `gt_lon` decimal(11,8) DEFAULT NULL,
  PRIMARY KEY (`gt_id`),
  KEY `gt_page_primary` (`gt_page_id`,`gt_primary`)
);
LOCK TABLES `geo_tags` WRITE;
INSERT INTO `geo_tags` VALUES (1,10,'earth',1,'It\'s (a),(b); \\',1.5,-2.5),(2,10,'earth',0,'',3,4);
INSERT INTO `geo_tags` VALUES
(3,11,'moon',1,NULL,5,6),
(4,12,'earth',1,NULL,NULL,NULL),
(5,13,_binary 'earth',1,NULL,7,8);
UNLOCK TABLES;
"""


def test_geo_tags(save):
    counts = Counter()
    assert list(read_geo_tags(save("tags.sql", SQL), counts)) == [
        {"page_id": 10, "lat": 1.5, "lon": -2.5},
        {"page_id": 13, "lat": 7, "lon": 8},
    ]
    assert sorted(counts.values()) == [1, 1, 1, 2]


@pytest.mark.parametrize("cut", ["(2,10", "INSERT INTO `geo_tags` VALUES\n", ",NULL,7", "UNLOCK"])
def test_truncated_geo_tags(cut, save):
    with pytest.raises(InputError, match="truncated"):
        list(read_geo_tags(save("tags.sql", SQL[: SQL.index(cut)]), Counter()))


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("share", [0.1, 0.5, 0.999])
def test_truncated_dump(packer, share, run, save):
    packed = PACKERS[packer](XML.rstrip())
    with pytest.raises(InputError, match="dump: the file is truncated"):
        run(flow.links([save("dump", packed[: int(len(packed) * share)])]))


def test_a_dump_cut_between_pages_stays_an_error(tmp_path, save, small_shards, monkeypatch):
    monkeypatch.setattr(dump, "RUN_BYTES", 1)
    monkeypatch.setattr(shards, "BATCHES_PER_SHARD", 1)
    file = save("dump", multistream((HEAD + "".join(TRIPS)).rstrip().encode()))
    for _ in range(2):
        with pytest.raises(InputError, match="truncated"):
            coordinates.read_coordinates(tmp_path, file=file)


BOMB = '<!DOCTYPE m [<!ENTITY a SYSTEM "secret.txt">]>' + HEAD + page(1, "&a;", "") + TAIL


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BOMB, "has a DOCTYPE"),
        (XML.replace(b"Trip 50<", b"&a;<"), r"line 103: broken XML \(undefined entity"),
        (XML.replace(b"Trip 50<", b"\xff<"), "line 103: broken XML"),
        ("<html>404</html>", "not a MediaWiki export"),
        ("CREATE TABLE `page` (`page_id` int);", "not of geo_tags"),
        (SQL.replace("(4,12", "four"), "line 17: cannot read"),
        ("title\tlat\tlon\nParis\t48\t2\n", "no MediaWiki XML dump"),
        ("title\tlat\tlon\nLima\t-122\t37\n", "row 2.*latitude"),
        ("", "empty"),
    ],
    ids=range(9),
)
def test_bad_files(content, message, run, save, small_shards):
    job = flow.links([save("file", content)])
    with pytest.raises(InputError, match=message):
        run(job)


def test_a_huge_page_is_refused(run, save, small_shards, monkeypatch):
    monkeypatch.setattr(dump, "MAX_PAGE_BYTES", 5000)
    with pytest.raises(InputError, match="a page is over"):
        run(flow.links([save("dump", HEAD + page(1, "A", "a" * 9000) + TAIL)]))


def test_bzip2_is_read_from_any_offset(save):
    data = random.Random(0).randbytes(950_000)
    file = save("a.bz2", bz2.compress(data, 1) + bz2.compress(b"") + bz2.compress(b"end"))
    for start in (0, 524_288):
        assert b"".join(chunk for _, chunk in dump._chunks(file, start)) == data[start:] + b"end"


def test_no_damaged_byte_of_bzip2_loses_data_silently(save):
    packed = multistream((HEAD + "".join(TRIPS[:6]) + TAIL).encode())
    site = dump.read_site(save("a.bz2", packed))
    whole, refused = list(dump.read_runs(site)), 0
    for at in range(3, len(packed), 3):
        save("a.bz2", packed[:at] + bytes([packed[at] ^ 0x10]) + packed[at + 1 :])
        try:
            assert list(dump.read_runs(site)) == whole, at
        except InputError as error:
            assert "a.bz2: the file is" in str(error)
            refused += 1
    assert refused > len(packed) / 4


class Killed(Exception):
    pass


def interrupt_then_resume(monkeypatch, module, worker, step, out, **arguments):
    """How many batches two attempts took, the first of which died at its sixth."""
    function, calls = getattr(module, worker), []

    def counted(*work):
        calls.append(work)
        if len(calls) == 6:
            raise Killed
        return function(*work)

    monkeypatch.setattr(module, worker, counted)
    out.mkdir()
    with pytest.raises(Killed):
        step(out, **arguments)
    step(out, **arguments)
    return len(calls)


@pytest.mark.parametrize("packer", ["plain", "multistream", "gz"])
def test_both_passes_resume(packer, run, save, small_shards, monkeypatch, tmp_path):
    file = save("dump", PACKERS[packer](XML))
    job = flow.links([file]).arguments["parts"][0]
    source, places = run(job.arguments["source"]), run(job.arguments["places"])
    clean = run(job)
    runs = len(list(dump.read_runs(dump.read_site(file))))
    first = coordinates, "_read_run", coordinates.read_coordinates, tmp_path / "first"
    assert interrupt_then_resume(monkeypatch, *first, file=file) == runs + 2
    assert contents(tmp_path / "first") == contents(source)
    second = links, "_read_group", links.find_links, tmp_path / "second"
    assert interrupt_then_resume(monkeypatch, *second, source=source, places=places) <= runs + 2
    assert contents(tmp_path / "second") == contents(clean)


@pytest.fixture
def select(run, save, tmp_path, small_shards):
    job = flow.links([save("dump.xml", XML), save("same.xml.gz", gzip.compress(XML))])

    def select(*points, **settings):
        """A selection for a training set at each point, and last their union."""
        trainings = []
        for point in points:
            toponyms = Toponym(0, 1, "A", *point), Toponym(2, 3, "B")
            write_documents(tmp_path / str(point), [Document("d", "A B", toponyms)])
            trainings.append([Part(Corpus("c", job), tmp_path / str(point))])
        parts = flow.wikipedia_parts("c", job, trainings, 256, WikipediaSettings(**settings))
        jobs = [part.documents for part in parts] + [parts[0].corpus.job]
        return [list(read_documents(folder)) for folder in run(jobs)]

    return select


def instances(documents):
    return {(d.id, t.text, t.lat, t.lon) for d in documents for t in d.toponyms if t.located}


def test_selection_keeps_to_the_training_cells(select):
    paris, lyon, union = select((48.851, 2.351), LYON)
    assert {i[1:] for i in instances(paris)} == {("Lutèce", *PARIS)}
    assert len(paris) == len(instances(paris)) == 60
    assert all([t.text for t in d.toponyms] == ["Lutèce", "Lyon"] for d in paris)
    assert len(union) == 60 and instances(union) == instances(paris) | instances(lyon)


def test_the_sample_follows_its_seed(select):
    def draw(count, seed):
        return instances(select(PARIS, wiki_instances=count, seed=seed)[0])

    assert len(draw(10, 1)) == 10
    assert draw(10, 1) < draw(20, 1)
    assert draw(10, 1) != draw(10, 2)


def test_an_empty_selection_warns(select, caplog):
    assert select((0, 0)) == [[], []]
    assert "No Wikipedia link" in caplog.text


def test_the_real_sample(data, run):
    names = "merged_enwiki.xml.bz2", "title_coordinates.tsv"
    folder = run(flow.links([data / "wikipedia" / name for name in names]))
    counts = shards.read_counts(folder)
    assert (counts["pages"], counts["articles"]) == (433, 272)
    assert 3403 <= counts["links resolved"] < 3500
    dropped = sum(n for reason, n in counts.items() if reason.startswith("links dropped"))
    assert counts["links kept"] + dropped == counts["links resolved"]
    assert counts["links kept"] == found(folder).total() > 1900
    markup = re.compile(r"\[\[|\]\]|[{}|<>]|''|&\w+;|http|thumb|\(\)|  ")
    assert not [
        r for r in read_rows(folder / "paragraphs-00000.parquet") if markup.search(r["text"])
    ]


def test_the_real_old_and_truncated_dumps(data, run):
    old = run(flow.links([data / "wikipedia" / "pignlproc_enwiki_2009.xml.bz2"]))
    assert [shards.read_counts(old)[name] for name in ("pages", "redirects")] == [4, 2]
    with pytest.raises(InputError, match="truncated"):
        run(flow.links([data / "wikipedia" / "truncated_enwiki.xml.bz2"]))


def test_the_starter_dump(run):
    folder = run(flow.links([Path(topolocate.__file__).parent / "starter/wikipedia/tour.xml"]))
    assert shards.read_counts(folder)["coordinates dropped: another globe"] == 1
    points = {point for anchor, point in found(folder) if anchor == "Springfield"}
    assert sorted(round(lon) for _, lon in points) == [-93, -90, -73]


def test_a_real_wikis_geo_tags_do_not_move_the_starter_pages(run, save):
    dump = Path(topolocate.__file__).parent / "starter/wikipedia/tour.xml"
    rows = ",".join(f"({n},{n},'earth',1,5,5)" for n in range(1, 200))
    tags = save("geo_tags.sql", f"INSERT INTO `geo_tags` VALUES {rows};\n")
    assert found(run(flow.links([dump, tags]))) == found(run(flow.links([dump])))


@pytest.mark.parametrize("head", [b"PK\x03\x04", b"7z\xbc\xaf", b"a".ljust(257, b"\0") + b"ustar"])
def test_a_dump_in_an_archive_is_not_taken_for_a_table(tmp_path, head):
    (tmp_path / "dump").write_bytes(head + bytes(500))
    with pytest.raises(InputError, match=r"dump: an archive.*Unpack"):
        read_coordinates(tmp_path, file=tmp_path / "dump")
