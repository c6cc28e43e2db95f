"""E-mail, mailboxes and JATS articles."""

import gzip
import sys
from base64 import b64encode
from email.message import EmailMessage

import pytest

from topolocate.schemas.resolve import AnswerSettings
from topolocate.tasks.resolve.texts import read_texts

BODY = (
    "From Malmö the road to Besançon is closed, and so is the very long one that leads to Tromsø."
)


def read(path, content, **settings):
    path.write_bytes(content)
    errors = []
    documents = list(read_texts(path, errors.append, AnswerSettings(**settings)))
    return documents, [str(error) for error in errors]


def message(body=BODY, subject="Snow in Gävle", **options):
    made = EmailMessage()
    made["From"], made["Subject"] = "Sydney Jordan <s@example.org>", subject
    made.set_content(body, **options)
    return made


@pytest.mark.parametrize("name", ["a.eml", "saved"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
@pytest.mark.parametrize("cte", ["base64", "quoted-printable", "8bit"])
def test_a_message_is_its_subject_and_body(tmp_path, name, charset, cte):
    content = bytes(message(charset=charset, cte=cte))
    for saved in (content, content.replace(b"\n", b"\r\n")):
        [document], errors = read(tmp_path / name, saved, keep="from")
        assert (document.id, document.text, errors) == (name, f"Snow in Gävle\n\n{BODY}", [])
        assert document.columns == {"from": "Sydney Jordan <s@example.org>"}


@pytest.mark.parametrize("plain", ["In Oslo", " "])
def test_alternatives_are_read_once_and_attachments_are_named(tmp_path, caplog, plain):
    made = message(plain, "News")
    made.add_alternative("<p>In <b>Oslo</b></p>", subtype="html")
    made.add_attachment(b"%PDF-", "application", "pdf", filename="report.pdf")
    made.add_attachment(message("In Bern", "Earlier"))
    [document], _ = read(tmp_path / "a.eml", bytes(made))
    assert document.text == "News\n\nIn Oslo\n\nEarlier\n\nIn Bern"
    assert "attachments are not read: 'report.pdf'" in caplog.text


def test_a_plain_part_that_stands_in_for_the_html_is_passed_over(tmp_path, monkeypatch):
    made = message("View it online.", "News")
    made.add_alternative(f"<p>{BODY}</p>", subtype="html")
    assert read(tmp_path / "a.eml", bytes(made))[0][0].text == f"News\n\n{BODY}"
    monkeypatch.delitem(sys.modules, "topolocate.tasks.io.web_page")
    monkeypatch.setitem(sys.modules, "resiliparse.extract.html2text", None)
    assert read(tmp_path / "a.eml", bytes(made))[0][0].text == "News\n\nView it online."


BASE64 = b"Content-Transfer-Encoding: base64\n\n"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"\r\n" + BASE64 + b64encode(b"Oslo"), "Oslo"),
        (b"Content-Type: message/rfc822\n" + BASE64 + b64encode(b"To: a\n\nOslo"), "Oslo"),
        (b"Subject: =?GB2312?B?%s?=\n\n" % b64encode("深圳硚口堃".encode("gbk")), "深圳硚口堃"),
    ],
)
def test_what_mailers_write_against_the_standard_is_decoded(tmp_path, content, text):
    assert read(tmp_path / "a.eml", content)[0][0].text == text


def test_base64_that_is_cut_short_is_not_taken_for_text(tmp_path):
    documents, [error] = read(tmp_path / "a.eml", BASE64 + b64encode(b"In Oslo")[:5])
    assert not documents and "cut short" in error


@pytest.mark.parametrize("before", [b"", b"\r\n", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("separator", [b"From ", b"From - Thu Jan 04 09:05:00 2024"])
def test_a_mailbox_is_parted_only_where_headers_follow(tmp_path, before, separator):
    body = "From Oslo we left at 9:30 on 4 May 1943.\nThen Bern."
    content = separator + b"\r\nSubject: A\r\n\r\n" + body.encode() + b"\r\n\r\n"
    documents, _ = read(tmp_path / "Inbox", before + content * 2)
    assert [d.text for d in documents] == [f"A\n\n{body}"] * 2


def test_flowed_lines_are_joined(tmp_path):
    content = b"Content-Type: text/plain; format=flowed; delsp=yes\n\nIn Stock \nholm\n"
    assert read(tmp_path / "a.eml", content)[0][0].text == "In Stockholm"


def test_a_message_that_declares_no_encoding_is_not_guessed_at(tmp_path):
    content = "Subject: Тула\n\nМосква".encode("koi8-r")
    documents, [error] = read(tmp_path / "a.eml", content)
    assert not documents and "--encoding" in error
    assert read(tmp_path / "a.eml", content, encoding="koi8-r")[0][0].text == "Тула\n\nМосква"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_mailbox_goes_on_past_a_bad_message(tmp_path, pack):
    bodies = b"From Oslo we went on.", b"Z\xfcrich", b">From Bern too."
    separator = b"From s@example.org Thu Jan  4 09:05:00 2024\n"
    content = b"".join(separator + b"Subject: A\n\n" + body + b"\n\n" for body in bodies)
    documents, [error] = read(tmp_path / "Inbox", pack(content))
    assert [(d.id, d.text) for d in documents] == [
        ("Inbox#1", "A\n\nFrom Oslo we went on."),
        ("Inbox#3", "A\n\nFrom Bern too."),
    ]
    assert "Inbox, message 2: not UTF-8" in error


def test_a_memo_is_no_mail(tmp_path):
    text = "From: Oslo\nTo: Bern\n\nA slow train."
    assert read(tmp_path / "memo", text.encode())[0][0].text == text


ARTICLE = """<article><front><journal-meta><publisher-loc>Basel</publisher-loc></journal-meta>
  <article-meta><article-id pub-id-type="doi">10.1/a</article-id>
  <title-group><article-title>Frogs of <italic>Borneo</italic></article-title></title-group>
  <contrib-group><contrib><surname>London</surname></contrib></contrib-group><aff>Leeds</aff>
  <abstract><p>We went to
    Sabah.</p></abstract></article-meta></front>
  <body><sec><title>Sites</title><p>Near Kuching<xref ref-type="bibr">Jordan 2001</xref>.</p>
  <fig><object-id>10.1/a.g1</object-id><caption><p>Mulu</p></caption></fig>
  <ref-list><ref>Berlin</ref></ref-list></sec></body>
  <back><ack><p>Thanks to Perth.</p></ack><ref-list><ref>Boston</ref></ref-list></back>
  <sub-article><body><p>A reviewer in Lyon</p></body></sub-article></article>"""
TEXT = "Frogs of Borneo\n\nWe went to Sabah.\n\nSites\n\nNear Kuching.\n\nMulu"


def test_an_article_is_its_title_abstract_and_body(tmp_path):
    doctype = '<!DOCTYPE article PUBLIC "-//NLM//DTD JATS//EN" "JATS-journalpublishing1.dtd">'
    content = doctype + ARTICLE.replace("Mulu", "Mul&uacute;")
    [document], errors = read(tmp_path / "a.nxml", content.encode(), keep="doi")
    assert (document.id, document.text, errors) == ("a.nxml", TEXT.replace("Mulu", "Mulú"), [])
    assert document.columns == {"doi": "10.1/a"}


def test_an_article_in_a_namespace(tmp_path):
    content = ARTICLE.replace("<article>", '<article xmlns="https://jats.nlm.nih.gov/ns/">')
    content = content.replace("<p>Mulu</p>", "<code>Mulu</code><preformat>Niah</preformat>")
    assert read(tmp_path / "a.xml", content.encode())[0][0].text == f"{TEXT}\n\nNiah"


def test_a_set_of_articles(tmp_path):
    content = f"<pmc-articleset>{ARTICLE * 2}</pmc-articleset>".encode()
    documents, _ = read(tmp_path / "a.xml", content)
    assert [(d.id, d.text) for d in documents] == [("a.xml#1", TEXT), ("a.xml#2", TEXT)]


def test_an_article_that_declares_entities_is_refused(tmp_path):
    content = '<!DOCTYPE article [<!ENTITY e "Oslo">]>' + ARTICLE
    documents, [error] = read(tmp_path / "a.xml", content.encode())
    assert not documents and "declares XML entities" in error
