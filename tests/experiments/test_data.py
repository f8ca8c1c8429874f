import hashlib
import logging
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import QUICK, command, plan, spec

from treeshift.conf.schema import TreebankConfig
from treeshift.experiments.data import download
from treeshift.experiments.data.caches import read_cached
from treeshift.experiments.data.catalogue import CATALOGUE, SPLITS
from treeshift.experiments.data.treebanks import Library
from treeshift.parser.errors import DataError, TreeshiftError
from treeshift.parser.reading import read


@pytest.fixture
def mirror(files, monkeypatch):
    """A local server that offers the sample under TWITTIRÒ's name."""
    content = {split: files["chat", split].read_bytes() for split in SPLITS}
    ids = tuple(hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() for data in content.values())
    monkeypatch.setitem(CATALOGUE, "twittiro", replace(CATALOGUE["twittiro"], blob_ids=ids))

    monkeypatch.setattr(download, "_BACKOFF_SECONDS", 0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            data = content[self.path.rpartition("-")[2].partition(".")[0]]
            sent = {"html": b"<!DOCTYPE html><p>Sign in", "altered": data.replace(b"nsubj", b"csubj")}.get(
                server.mode, data
            )
            busy = server.mode == "busy" and server.paths.count(self.path) < 3
            self.send_response(404 if server.mode == "absent" else 503 if busy else 200)
            self.send_header("Content-Length", str(len(sent)))
            self.end_headers()
            self.wfile.write(sent[: len(sent) // 2] if server.mode == "truncated" else sent)

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.mode, server.paths = "sound", []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("TREESHIFT_UD_URL", f"http://127.0.0.1:{server.server_port}")
    yield server
    server.shutdown()
    server.server_close()


def fetch(folder, **options):
    return Library(folder, downloads=True).treebank(TreebankConfig(ud="twittiro", **options), "pairing.small")


def test_a_download_is_checked_cached_and_announced_with_its_licence(mirror, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "treeshift"), caplog.filtering(logging.Filter("treeshift")):
        logging.getLogger("treeshift").addHandler(caplog.handler)
        assert fetch(tmp_path).origin.release == fetch(tmp_path).origin.release == "2.7"
        logging.getLogger("treeshift").removeHandler(caplog.handler)
    assert mirror.paths == [f"/UD_Italian-TWITTIRO/r2.7/it_twittiro-ud-{split}.conllu" for split in SPLITS]
    assert "CC BY-SA 4.0" in caplog.text


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("truncated", "cut short"),
        ("html", "web page"),
        ("altered", "checksum"),
        ("absent", "Not Found"),
        ("down", "refused"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(mirror, tmp_path, mode, message):
    mirror.mode = mode
    if mode == "down":
        mirror.shutdown()
        mirror.server_close()
    with pytest.raises(DataError, match=message):
        fetch(tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_download_is_tried_again_unless_the_file_is_absent(mirror, tmp_path):
    mirror.mode = "absent"
    with pytest.raises(DataError, match="release"):
        fetch(tmp_path)
    assert len(mirror.paths) == 1
    mirror.mode = "busy"
    assert fetch(tmp_path).origin.release == "2.7" and len(mirror.paths) == 9


def test_a_stand_in_is_never_called_the_papers_release(mirror, tmp_path):
    other = fetch(tmp_path, release="2.6").origin
    assert (other.release, other.stand_in) == (None, "UD 2.6")
    folder = tmp_path / "ud-treebanks-v2.6" / "UD_Italian-TWITTIRO"
    assert fetch(tmp_path, dir=str(folder)).origin.stand_in == folder.name
    fetch(tmp_path)
    with next((tmp_path / "ud-treebanks-v2.7").rglob("*-dev.conllu")).open("a") as file:
        file.write("1\tx\t_\tX\tX\t_\t0\troot\t_\t_\n")
    edited = fetch(tmp_path).origin
    assert (edited.release, edited.stand_in) == (None, "not UD 2.7")


def test_plan_downloads_nothing(mirror, tmp_path):
    found = plan("+experiment=striebel2024", f"data_dir={tmp_path}")
    assert len(found.without_data) == 2100 and len(found.missing) == 6
    assert not mirror.paths and not list(tmp_path.iterdir())


def test_tweede_is_the_users_file_split_in_order(files, tmp_path):
    settings = ["pairing=gsd_tweede", "method=stl_small", f"data_dir={tmp_path}"]
    with pytest.raises(TreeshiftError, match="tweeDe has no public download"):
        spec(*settings)
    text = files["prose", "train"].read_text() + files["chat", "train"].read_text()
    (tmp_path / "tweeDe.conllu").write_text("\n\n".join(text.split("\n\n")[:1301]))
    (part,) = spec(*settings).parts
    assert [len(part.train), len(part.dev), len(part.test)] == [1000, 150, 151]
    assert part.dev[0].comment("sent_id") == "prose-train100-0"


def test_the_caps_follow_the_small_role(ud):
    def sizes(role, *overrides):
        part = spec(f"data_dir={ud}", *overrides).pairing.datasets[role].whole
        return len(part.train), len(part.dev), len(part.test)

    assert sizes("large") == (1781, 156, 153)
    assert sizes("small") == (1000, 144, 142)
    assert sizes("small", "pairing=isdt_partut", "method=stl_small") == (1000, 150, 150)
    assert sizes("small", "small_size=full") == (1138, 144, 142)
    assert spec(f"data_dir={ud}").pairing.datasets["small"].origins["twittiro"].release == "2.7"


def test_random_subsets_nest_and_follow_the_seed():
    def lines(*overrides):
        return {sentence.line for sentence in spec("pairing=sample", "subset=random", *overrides).parts[0].train}

    assert lines("size=50") < lines("size=200") != lines("size=200", "seed=20")
    assert lines("size=50") != lines("size=50", "subset=first")


def test_one_file_is_split_by_document(files):
    settings = ["pairing=custom", "method=stl_small", f"pairing.small.file={files['prose', 'train']}"]
    (part,) = spec(*settings).parts
    documents = [
        {s.comment("sent_id").rpartition("-")[0] for s in split} for split in (part.train, part.dev, part.test)
    ]
    assert [len(each) for each in documents] == [96, 12, 12] and len(set.union(*documents)) == 120
    assert spec(*settings, "seed=20").parts[0].evaluation == part.evaluation


def test_bad_training_sentences_can_be_skipped_but_bad_test_sentences_cannot(custom, files, tmp_path):
    bad = tmp_path / "bad.conllu"
    bad.write_text(files["chat", "train"].read_text().replace("\t0\troot", "\t99\troot", 3))
    found = spec(*custom, f"pairing.small.train={bad}", "skip_bad=true")
    assert len(found.parts[1].train) == 197 and found.datasets["small"].origins["small"].skipped == 3
    arguments = *custom, *QUICK, f"pairing.small.test={bad}", "skip_bad=true", f"out_dir={tmp_path / 'runs'}"
    assert command("treeshift-train", *arguments, fails=True).stderr.count("bad.conllu, line") == 3
    assert not (tmp_path / "runs").exists()


def test_upos_stands_in_for_absent_xpos_in_every_method(custom, files, tmp_path):
    def without(*columns):
        rows = (line.split("\t") for line in files["prose", "train"].read_text().split("\n"))
        path = tmp_path / f"without{len(columns)}.conllu"
        path.write_text("\n".join("\t".join("_" if n in columns else x for n, x in enumerate(row)) for row in rows))
        return f"pairing.large.train={path}"

    for method in ("mtl_shared", "stl_small"):
        found = spec(*custom, without(4), f"method={method}")
        assert found.tag_column == "upos" and "UPOS is used" in found.notices[-1]
    with pytest.raises(TreeshiftError, match="needs tags"):
        spec(*custom, without(3, 4))


def test_data_check_shows_sizes_labels_overlap_and_problems(files, tmp_path):
    mixed = tmp_path / "mixed.conllu"
    mixed.write_text(files["prose", "test"].read_text() + files["chat", "dev"].read_text() + "1\tbroken\n")
    done = command("treeshift", "data", "check", files["prose", "test"], mixed, tmp_path / "absent", fails=True)
    assert "parataxis:hashtag" in done.stdout and "100.00" in done.stdout and "50.00" in done.stdout
    assert "should have 10 columns" in done.stderr and "absent: no such file" in done.stderr


def test_similar_ranks_the_like_domain_first_without_trees_or_tags(files, tmp_path):
    text = tmp_path / "sample.txt"
    text.write_text("".join(line[9:] for line in files["chat", "dev"].open() if line.startswith("# text")))
    for sample, feature in ((text, "characters"), (files["chat", "dev"], "upos")):
        lines = command("treeshift", "data", "similar", sample, files["prose", "train"], files["chat", "train"]).stdout
        assert feature in lines and lines.index("chat-train") < lines.index("prose-train")


def test_a_large_file_is_cached_by_its_content(files, tmp_path, monkeypatch):
    monkeypatch.setenv("TREESHIFT_CACHE", str(tmp_path))
    path = tmp_path / "large.conllu"
    for label in ("nsubj", "csubj"):
        path.write_text(3 * files["prose", "train"].read_text().replace("nsubj", label))
        assert read_cached(path) == read_cached(path) == (read(path), [])
    entries = list((tmp_path / "sentences").iterdir())
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:1000])
    assert len(entries) == 2 and read_cached(path) == (read(path), [])
