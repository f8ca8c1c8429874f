"""What a contributor adds in one place reaches all the others."""

from dataclasses import dataclass

import numpy as np
import torch
from support import TINY, result, rows, sweep

from treeshift.conf.declarations import Rate, setting, settings_of
from treeshift.conf.inactive_settings import NO_LSTM
from treeshift.conf.recipe_schema import RecipeConfig
from treeshift.experiments.config import validation
from treeshift.experiments.config.validation import value_problem
from treeshift.parser import Parser
from treeshift.parser.network import network
from treeshift.parser.reading import read


@dataclass
class Right:
    right: list

    def summary(self):
        return {"toy": 100 * float(np.mean(self.right))}

    followed = summary

    def tables(self):
        return {"sentences": {"toy": self.right}}


class Toy(torch.nn.Module):
    """Marks in MISC whether a word is a noun."""

    def __init__(self, width, shape, vocabulary):
        super().__init__()
        self.linear = torch.nn.Linear(width, 2)

    @staticmethod
    def inventory(sentences, vocabulary):
        return {}

    def optimiser_groups(self):
        return {}

    def targets(self, sentence, task):
        return {"noun": np.array([int(tag == "NOUN") for tag in sentence.upos])}

    def loss(self, tokens, batch):
        scores = self.linear(tokens[batch.word_tokens])
        return torch.nn.functional.cross_entropy(scores, batch.tensor(batch.layout.target("noun")), reduction="sum")

    def decode(self, tokens, batch):
        best = self.linear(tokens[batch.word_tokens]).argmax(1).numpy()
        return [{"misc": [f"Noun={n}" for n in each]} for each in batch.layout.by_sentence(best)]

    def count(self, gold, system, task):
        wanted = ([f"Noun={n}" for n in self.targets(sentence, task)["noun"]] for sentence in gold)
        return Right([int(each == found["misc"]) for each, found in zip(wanted, system)])


def test_a_second_predictor_trains_is_scored_and_is_saved(tmp_path, monkeypatch):
    monkeypatch.setitem(network.PREDICTORS, "toy", Toy)
    monkeypatch.setattr(validation, "PREDICTOR_NAMES", (*validation.PREDICTOR_NAMES, "toy"))
    (run,) = sweep(tmp_path, *TINY, "max_updates=120", "predict.outputs=[trees,toy]")
    assert result(run)["scores"]["chat"]["test"]["toy"] > 80
    assert "dev_toy/chat" in rows(run / "history.csv")[0] and "toy" in rows(run / "counts/chat-test-sentences.csv")[0]
    path = run / "predictions/chat-test.conllu"
    again = "".join(sentence.with_columns(found) for sentence, found in Parser.load(run).annotations(read(path)))
    assert again == path.read_text() and "Noun=1" in again


def test_the_config_knows_every_predictor():
    assert tuple(network.PREDICTORS) == validation.PREDICTOR_NAMES


def test_a_recipe_key_brings_its_check_its_notice_and_its_row():
    @dataclass
    class Extended(RecipeConfig):
        zoneout: Rate = setting(0.0, "On the cell", NO_LSTM)  # noqa: RUF009

    added = settings_of(Extended, "recipe.")[-1]
    assert value_problem(added, 2) == "recipe.zoneout must be at least 0 and below 1, got 2."
    assert (added.about.meaning, added.about.unread, value_problem(added, 0.5)) == ("On the cell", (NO_LSTM,), None)
