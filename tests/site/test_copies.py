"""`--with URL`, on the building side."""

import gzip
import hashlib
import os

import pytest
from borch_notebook import copies, datasets, downloads
from borch_notebook.errors import UsageError
from harness.publisher import Publisher


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    monkeypatch.setenv("BORCH_CACHE", str(tmp_path / "cache"))
    serving = Publisher()
    serving.files["a"] = b"first"
    yield serving
    serving.stop()


def latest(url):
    return downloads.fetch_latest(url)[0].read_bytes()


def test_a_cached_copy_serves_until_the_server_has_another(publisher, capsys):
    url, publisher.headers["ETag"] = f"{publisher.url}/a", "1"
    assert latest(url) == b"first"
    publisher.files["a"] = b"second"
    assert latest(url) == b"first"
    publisher.headers["ETag"] = "2"
    assert latest(url) == b"second"
    del publisher.files["a"]
    with pytest.raises(UsageError, match="404"):
        latest(url)
    publisher.stop()
    assert latest(url) == b"second" and "Using the copy of" in capsys.readouterr().err


def test_a_copy_that_the_server_cannot_vouch_for_lasts_a_day(publisher):
    url = f"{publisher.url}/a"
    file, _ = downloads.fetch_latest(url)
    publisher.files["a"] = b"second"
    assert latest(url) == b"first" and len(publisher.requests) == 1
    os.utime(file, (0, file.stat().st_mtime - 25 * 3600))
    assert latest(url) == b"second"


def test_a_download_that_broke_off_is_never_cached(publisher, tmp_path):
    with pytest.raises(UsageError, match="broke off after 200,000 bytes.*URL=FILE"):
        datasets.add(f"{publisher.url}/cut", tmp_path / "data")
    assert list((tmp_path / "cache/downloads").iterdir()) == []


def test_a_content_encoding_is_undone_or_refused(publisher):
    assert latest(f"{publisher.url}/gzip/a") == b"first"
    for encoding, cause in [("br", "encoding br"), ("gzip", "Not a gzipped file")]:
        publisher.headers["Content-Encoding"] = encoding
        with pytest.raises(UsageError, match=cause):
            latest(f"{publisher.url}/a")


@pytest.mark.parametrize("path", ["a.gz", "gzip/a.gz"], ids=["as it is", "packed again"])
def test_a_gz_file_stays_one(publisher, path):
    publisher.files["a.gz"] = packed = gzip.compress(b"rows")
    publisher.headers["Content-Encoding"] = "gzip"
    expected = f"sha256:{hashlib.sha256(packed).hexdigest()}"
    assert downloads.fetch(f"{publisher.url}/{path}", expected).read_bytes() == packed


def test_an_address_may_be_typed_unescaped_and_keeps_its_type(publisher, tmp_path):
    publisher.files["%EC%A0%90%20a"], publisher.headers["Content-Type"] = b"", "text/csv; charset=euc-kr"
    datasets.add(url := f"{publisher.url}/점 a", tmp_path / "data")
    assert copies.read_index(tmp_path / "data")[url]["headers"] == {
        "content-type": "text/csv; charset=euc-kr"
    }


@pytest.mark.parametrize(
    "url",
    [
        "https://a.invalid/a.csv",
        "https://a.invalid/get?file=own.csv",
        "https://a.invalid/get?id=1&signature=YQ==&x=" + "y" * 5000,
        "https://a.invalid/year=2020/part.csv",
    ],
    ids=["plain", "query", "signed", "path"],
)
def test_an_equals_sign_may_be_the_addresss_own(tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "own.csv").touch()
    assert copies.split(datasets.absolute(url)) == (url, None)
    assert copies.split(datasets.absolute(f"{url}=own.csv")) == (url, file)


def test_a_bad_address_or_file_is_refused_before_any_request(publisher, tmp_path):
    for extra, cause in [
        (f"{publisher.url}/a.csv=typo.csv", "there is no file typo.csv"),
        (f"{publisher.url}/a?id=1=typo.csv", "there is no file typo.csv"),
        (f"{publisher.url}/a={tmp_path}", "there is no file"),
        (publisher.url.replace("//", "//me:secret@"), "^(?!.*secret).*holds a password"),
        ("http://127.0.0.1:port/a", "not an address"),
        ("https:///a", "no host"),
    ]:
        with pytest.raises(UsageError, match=cause):
            datasets.add(extra, tmp_path / "data")
    assert publisher.requests == []
