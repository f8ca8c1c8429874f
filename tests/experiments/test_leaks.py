"""No score comes from a sentence that was trained on, by any route."""

import random
import shutil
import string

import pytest
from support import FAULTS, QUICK, plan, result, rows, spec, sweep, treeshift

from treeshift.experiments.data.duplicates import (
    DuplicateIndex,
    fingerprints_of,
    groups_with_duplicates,
    without_duplicates,
)
from treeshift.experiments.launch.sweeper import open_session
from treeshift.parser.errors import TreeshiftError
from treeshift.parser.reading import read
from treeshift.parser.sentence import Sentence

BRIEF = [*(line for line in QUICK if "tag_dim" not in line), "embedding=word", "max_updates=1"]


def made_up(draw):
    """Words that no other sentence has. The third one names the sentence, and survives every disguise."""
    return ["".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(draw.randint(10, 14))]


def name_of(sentence):
    letters = "".join(form for form in sentence.forms if form not in ("RT", "@someone")).lower()
    return "".join(filter(str.isalpha, letters))[14:21]


DISGUISES = [
    lambda words: words,
    lambda words: [word.upper() for word in words] + ["!"],
    lambda words: [words[0] + words[1], words[2][:3], "-", words[2][3:], *words[3:]],
    lambda words: ["RT", "@someone", ":", *words[:-2], words[-2][:3] + "…"],
    lambda words: [*words, "#so", "true", "http://t.co/abc"],
    lambda words: [*words[:-1], "edited"],
]


def write(path, sentences, document=0):
    blocks = []
    for number, words in enumerate(sentences):
        rows = [
            f"{n}\t{w}\t_\tX\tX\t_\t{int(n > 1)}\t{'dep' if n > 1 else 'root'}\t_\t_" for n, w in enumerate(words, 1)
        ]
        comments = ["# newdoc"] if document and number % document == 0 else []
        blocks.append("\n".join([*comments, *rows]) + "\n\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(blocks))
    return path


def treebank(folder, role, draw, train=()):
    """Return the overrides of a treebank in three files, and its sentences by split."""
    splits = {split: [made_up(draw) for _ in range(size)] for split, size in (("train", 30), ("dev", 8), ("test", 8))}
    splits["train"] += train
    lines = [f"pairing.{role}.{split}={write(folder / split, each)}" for split, each in splits.items()]
    return lines, splits


def trained_on(found):
    return {name_of(sentence) for part in found.parts for sentence in part.train}


def scored_on(found):
    return {name_of(s) for target in found.targets for s in (*target.part.dev, *target.part.test)}


@pytest.mark.parametrize("seed", range(8))
def test_copies_that_are_planted_along_random_routes_are_never_scored(seed, tmp_path):
    draw = random.Random(seed)
    mine = [made_up(draw) for _ in range(90)]

    def planted(count=6):
        return [draw.choice(DISGUISES)(words) for words in draw.sample(mine, count)]

    def text(name):
        lines = [" ".join(words) for words in (*planted(), *(made_up(draw) for _ in range(10)))]
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return [f"unlabelled={tmp_path / name}", "unlabelled_format=text"]

    # A chain of models, each of which starts from the last or is taught by it, perhaps as a package.
    behind, borrowed = set(), []
    for link in range(seed % 4):
        own, _ = treebank(tmp_path / f"source{link}", "large", draw, planted())
        settings = ["pairing=custom", *own, "method=stl_large", *BRIEF, *borrowed]
        behind |= trained_on(spec(*settings))
        (model,) = sweep(tmp_path / "runs", *settings)
        if draw.random() < 0.5:
            treeshift("package", model, "-o", tmp_path / f"package{link}")
            shutil.rmtree(model)
            model = tmp_path / f"package{link}"
        borrowed = draw.choice([[f"init={model}"], [f"teacher={model}", *text(f"text{link}")]])

    large, splits = treebank(tmp_path / "large", "large", draw, planted(20))
    extra = write(tmp_path / "extra", [*planted(20), *splits["test"][:2], *(made_up(draw) for _ in range(30))])
    repeats = [*mine, *planted(20), *splits["dev"][:2]]
    small = write(tmp_path / "mine", draw.sample(repeats, len(repeats)), document=draw.choice([0, 3]))
    given = [f"pairing.small.{s}={write(tmp_path / s, mine[n::3])}" for n, s in enumerate(("train", "dev", "test"))]
    treebanks = ["pairing=custom", *large, f"+pairing.extra.more.file={extra}"]
    domains = ["pairing=domains", f"+pairing.files.mine={small}", f"+pairing.files.other={extra}", "domain=mine"]
    for data in (
        [*treebanks, *given],
        [*treebanks, f"pairing.small.file={small}"],
        [*treebanks, f"pairing.small.file={small}", "pairing.small.folds=3", f"fold={draw.randrange(3)}"],
        [*domains, "pairing.n_folds=4", "folds=sentence", f"fold={draw.randrange(4)}"],
    ):
        found = spec(*data, *BRIEF, *borrowed, f"method={draw.choice(['mtl_shared', 'pooled', 'stl_large'])}")
        assert len(scored_on(found)) > 10 and len(trained_on(found)) > 10
        assert not scored_on(found) & (trained_on(found) | behind), data


def test_what_is_left_out_is_counted_and_is_part_of_the_runs_name(tmp_path):
    draw = random.Random(0)
    small, splits = treebank(tmp_path / "small", "small", draw)
    large, _ = treebank(tmp_path / "large", "large", draw, [*splits["test"][:2], splits["dev"][0]])
    settings = ["pairing=custom", *large, *small, *BRIEF]
    notice = "Left out 3 training sentences of large, to keep duplicates of small's scored sentences out of training."
    assert notice in plan(*settings).notices
    (run,) = sweep(tmp_path, *settings)
    assert (result(run)["origins"]["large"]["copies"], result(run)["data"]["large"]["sentences"]) == (3, 30)
    assert run.name != spec(*settings, "drop_copies=false").name


def test_a_warm_start_on_its_own_files_keeps_the_whole_test_set(tmp_path):
    draw = random.Random(0)
    lines, splits = treebank(tmp_path, "small", draw)
    write(tmp_path / "train", [*splits["train"], *splits["test"][:3]])
    settings = ["pairing=custom", *lines, "method=stl_small", *BRIEF]
    (run,) = sweep(tmp_path / "runs", *settings)
    for found in (spec(*settings), spec(*settings, f"init={run}")):
        assert (len(found.parts[0].train), len(found.parts[0].test)) == (30, 8)


def test_a_start_may_have_seen_all_of_a_domain_that_is_not_scored(tmp_path):
    draw = random.Random(0)
    lines, _ = treebank(tmp_path / "news", "large", draw)
    (start,) = sweep(tmp_path / "runs", "pairing=custom", *lines, "method=stl_large", *BRIEF)
    mine = write(tmp_path / "mine", [made_up(draw) for _ in range(30)])
    files = [f"+pairing.files.news={tmp_path / 'news' / 'train'}", f"+pairing.files.mine={mine}"]
    settings = ["pairing=domains", *files, "domain=mine", "pairing.n_folds=4", f"init={start}", *BRIEF]
    assert [target.name for target in spec(*settings, "method=pooled").targets] == ["mine"]
    with pytest.raises(TreeshiftError, match="has trained on every dev sentence of news"):
        spec(*settings, "method=mtl_shared")


def test_a_start_that_has_seen_test_sentences_is_scored_on_the_rest_or_refused(tmp_path):
    draw = random.Random(0)
    small, splits = treebank(tmp_path / "small", "small", draw)
    starts = []
    for count in (3, 8):
        large, _ = treebank(tmp_path / f"large{count}", "large", draw, splits["test"][:count])
        starts += sweep(tmp_path / "runs", "pairing=custom", *large, "method=stl_large", *BRIEF)
    settings = ["pairing=custom", *small, "method=stl_small", *BRIEF]
    assert any("Left out 3 test sentences of small" in line for line in plan(*settings, f"init={starts[0]}").notices)
    (run,) = sweep(tmp_path / "warm", *settings, f"init={starts[0]}")
    assert result(run)["scores"]["small"]["test"]["sentences"] == 5
    assert result(run)["targets"]["small"]["seen_before"] == 3
    with pytest.raises(TreeshiftError, match="has trained on every test sentence of small"):
        spec(*settings, f"init={starts[1]}")
    carried = (starts[0] / "model" / "seen.txt").read_text()
    assert not any(word in carried for words in splits["test"] for word in words)


@pytest.mark.parametrize("preset", ["figure2", "figure6", "figure8", "table3", "table4", "striebel2024"])
def test_the_papers_presets_keep_the_papers_protocol(preset):
    assert drops_copies("pairing=isdt_twittiro") and not drops_copies(f"+experiment={preset}")


def drops_copies(*overrides):
    with open_session(overrides) as session:
        return session.master.drop_copies


def test_a_corpus_with_documents_is_folded_by_document_and_the_papers_by_sentence(tmp_path, stand_ins):
    draw = random.Random(0)
    kinds = []
    for document in (5, 0):
        files = [write(tmp_path / f"{name}{document}", [made_up(draw) for _ in range(60)], document) for name in "ab"]
        settings = ["pairing=domains", f"+pairing.files.a={files[0]}", f"+pairing.files.b={files[1]}", "domain=a"]
        kinds.append(spec(*settings).pairing.folds["kind"])
    kinds.append(spec("pairing=ewt_gum", "pairing.sentences=40", f"data_dir={stand_ins}").pairing.folds["kind"])
    assert kinds == ["document", "sentence", "sentence"]


def test_a_stock_phrase_makes_no_copy_and_folds_are_even():
    settings = ["pairing=custom", f"pairing.small.file={FAULTS / 'stock-phrase.conllu'}", "pairing.small.folds=5"]
    parts = [spec(*settings, "method=stl_small", f"fold={fold}").parts[0] for fold in range(5)]
    assert [(len(part.train), len(part.dev), len(part.test)) for part in parts] == [(70, 10, 20)] * 5


@pytest.mark.parametrize("ending", [1, 2, 4])
def test_a_stock_phrase_may_be_most_of_its_sentences(ending):
    draw = random.Random(0)
    opening, closing = made_up(draw), made_up(draw)
    texts = [[*opening, *made_up(draw)[:ending]] for _ in range(40)] + [[made_up(draw)[0], *closing] for _ in range(40)]
    assert max(map(len, groups_with_duplicates(list(map(Sentence.from_words, texts)), range(80)))) <= 2


def cut(*texts):
    return [Sentence.from_words(text.split()) for text in texts]


def test_a_copy_is_found_under_other_names_tokens_and_cuts():
    tweet = "@user the council has closed the old bridge again , without telling anybody http://a.b/c"
    index = DuplicateIndex(cut(tweet, "@user Thanks !"))
    asked = cut(
        "RT @maria : The council has closed the old bridge again, without telling any…",
        "@jo thanks",
        "The council has closed the old school",
        "Thanks for that",
    )
    assert index.duplicates_of(fingerprints_of(asked)) == [{0}, {1}, set(), set()]


def test_many_retweets_that_were_cut_short_are_no_stock_phrase():
    tweet = " ".join(made_up(random.Random(0)))
    retweets = cut(*(tweet[:-n] for n in range(1, 20, 2)))
    assert len(groups_with_duplicates(retweets, range(10))) == 1


def test_a_test_tweet_is_found_in_text_that_was_cut_otherwise():
    index = DuplicateIndex(cut("What a fine day in Rome ! The mayor spoke again .", "Nobody came to vote"))
    text = cut("What a fine day in Rome !", "The mayor spoke again .", "Nobody came to vote Rain is due", "Rain is due")
    assert list(map(bool, index.overlaps_of(text))) == [True, True, True, False]


def test_a_run_that_trained_on_copies_is_a_condition_of_its_own(tmp_path):
    draw = random.Random(0)
    small, splits = treebank(tmp_path / "small", "small", draw)
    large, _ = treebank(tmp_path / "large", "large", draw, splits["test"][:2])
    settings = ["pairing=custom", *large, *small, *BRIEF]
    (clean,), (leaky,) = (sweep(tmp_path / "runs", *settings, f"drop_copies={each}") for each in ("true", "false"))
    treeshift("figures", tmp_path / "runs", "-o", tmp_path / "figures")
    setups = {row["run"]: row["setup"] for row in rows(tmp_path / "figures" / "runs.csv")}
    assert "drop_copies=true" in setups[clean.name] and "drop_copies=false" in setups[leaky.name]
    assert len(read(clean / "predictions" / "small-test.conllu")) == 8


def test_a_copy_is_found_whichever_side_has_lost_its_range_lines(tmp_path):
    rows = ["1-2\tdella", "1\tdi", "2\tla", "3\tcasa"]
    (tmp_path / "typed").write_text("".join(row + "\t_" * 8 + "\n" for row in rows))
    (typed,) = read(tmp_path / "typed", trees=False)
    for other in (Sentence.from_words(["di", "la", "casa"]), Sentence.from_words(["della", "casa"])):
        assert not without_duplicates([typed], of=[other]) and not without_duplicates([other], of=[typed])


def test_text_that_was_cut_anew_loses_a_sentence_that_straddles_two_scored_ones():
    draw = random.Random(0)
    first, second, new = (made_up(draw) for _ in range(3))
    index = DuplicateIndex([Sentence.from_words(first), Sentence.from_words(second)])
    texts = [[*first[-5:], *second[:5]], [*new[:5], *second[:6]], [*new[:3], *first[1:7], *new[3:]], new]
    assert list(map(bool, index.overlaps_of(list(map(Sentence.from_words, texts))))) == [True, True, False, False]


def test_a_training_pattern_that_takes_in_the_test_file_does_not_train_on_it(tmp_path):
    _, splits = treebank(tmp_path, "small", random.Random(0))
    files = [f"pairing.small.train='{tmp_path}/*'", f"pairing.small.test={tmp_path / 'test'}"]
    found = spec("pairing=custom", *files, "method=stl_small", *BRIEF)
    (part,) = found.parts
    assert (len(part.train) + len(part.dev), len(part.test)) == (38, 8)
    assert not {words[2] for words in splits["test"]} & {name_of(s) for s in (*part.train, *part.dev)}
    assert "Left out 8 training sentences of small, since they are its test sentences." in found.notices


@pytest.mark.parametrize("names", ["train val eval", "training development testing", "train heldout test"])
def test_a_folders_own_split_is_kept_under_its_usual_names(names, tmp_path):
    draw = random.Random(0)
    for name, size in zip(names.split(), (20, 5, 7)):
        write(tmp_path / f"{name}.conllu", [made_up(draw) for _ in range(size)])
    write(tmp_path / "more" / "forgotten.txt", [made_up(draw)])
    found = spec("pairing=custom", f"pairing.small.dir={tmp_path}", "method=stl_small", *BRIEF)
    assert [len(getattr(found.parts[0], split)) for split in ("train", "dev", "test")] == [20, 5, 7]
    assert found.notices == ["pairing.small.dir also holds forgotten.txt, which is not read."]
