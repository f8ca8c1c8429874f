"""Decoding by several networks at once, around arcs that are given, and with each word's belief."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import torch

from treeshift.parser.network.batch import Batch, Layout
from treeshift.parser.network.network import Network, parsing_batches
from treeshift.parser.network.predictors.arc_losses import marginals
from treeshift.parser.network.predictors.tags import Tags
from treeshift.parser.network.predictors.trees import Trees, TreeScores, annotations_of, best_heads
from treeshift.parser.network.vocabulary import Example
from treeshift.parser.scoring import universal
from treeshift.parser.sentence import BELIEF, UNKNOWN_HEAD, Annotation, Tree

_TEMPERATURE = 1.5  # of beliefs. Saved calibrations rest on it
Named = tuple[np.ndarray, Sequence[str]]  # [words, classes] of scores, and the classes


class Member(NamedTuple):
    """A member is one network of an ensemble, with the sentences as it reads them."""

    network: Network
    examples: Sequence[Example]  # the same sentences for every member


def predict_jointly(
    members: Sequence[Member], *, given: Sequence[Tree] | None = None, beliefs: bool = False
) -> list[Annotation]:
    """Annotate sentences by several networks. Arc scores and the probabilities of labels and tags are averaged.

    Other columns go by vote. `given` has the heads and labels to keep, with UNKNOWN_HEAD and `_` for the rest.
    """
    found: dict[int, Annotation] = {}
    for chosen in parsing_batches(members[0].examples, members[0].network):
        some = [Member(network, [examples[index] for index in chosen]) for network, examples in members]
        layout = Layout(some[0].examples)
        places = chosen[layout.order].tolist()
        found.update(zip(places, _decode(some, layout, given and [given[index] for index in places], beliefs)))
    return [found[index] for index in range(len(found))]


@torch.no_grad()
def probabilities_of(member: Member, trees: Sequence[Tree]) -> list[list[float]]:
    """Return for each word of these whole trees the probability that a network gives to its head and its relation."""
    network = member.network.eval()
    found: dict[int, list[float]] = {}
    for chosen in parsing_batches(member.examples, network):
        batch = Batch([member.examples[index] for index in chosen], network.device)
        places = chosen[batch.layout.order].tolist()
        scores = cast(Trees, network.predictors["trees"]).scores(network.encoder(batch), batch)
        heads = np.array([head for place in places for head in trees[place].heads])
        labels = [label for place in places for label in trees[place].labels]
        arcs = [np.asarray(stretch, float) for stretch in scores.arcs]
        of_labels = _of_labels([(scores.labels(heads), scores.names)], labels)
        probabilities = _of_heads(arcs, heads, batch.layout) * of_labels
        found.update(zip(places, (each.tolist() for each in batch.layout.by_sentence(probabilities))))
    return [found[place] for place in range(len(found))]


@torch.no_grad()
def _decode(members: Sequence[Member], layout: Layout, given: Sequence[Tree] | None, beliefs: bool) -> list[Annotation]:
    trees: list[TreeScores] = []
    tags, votes = defaultdict[str, list[Named]](list), defaultdict[str, list[list[str]]](list)
    for network, examples in members:
        batch = Batch(examples, network.device)
        tokens = network.encoder(batch)
        for predictor in network.predictors.values():
            if isinstance(predictor, Trees):
                trees.append(predictor.scores(tokens, batch))
            elif isinstance(predictor, Tags) and predictor.annotated_tasks:
                tags[predictor.column].append(predictor.named_scores(tokens, batch))
            else:
                decoded = predictor.decode(tokens, batch)
                for column in decoded[0]:
                    votes[column].append([value for annotation in decoded for value in annotation[column]])
    columns = {
        column: names[probabilities.argmax(1)]
        for column, each in tags.items()
        for probabilities, names in [_pooled(each)]
    }
    for column, each in votes.items():
        columns[column] = np.array([Counter(values).most_common(1)[0][0] for values in zip(*each)], object)
    heads, labels, belief = _trees(trees, layout, given, beliefs)
    annotations = cast(list[dict[str, list[object]]], annotations_of(heads, labels, layout))
    for column, values in (columns | belief).items():
        for annotation, own in zip(annotations, layout.by_sentence(values)):
            annotation[column] = own.tolist()
    return list(annotations)


def _pooled(members: Sequence[Named], temperature: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean probabilities of all the classes that any member knows, and their names."""
    places = {name: n for n, name in enumerate(dict.fromkeys(name for _, names in members for name in names))}
    probabilities = np.zeros((len(members[0][0]), len(places)))
    for scores, names in members:
        own = torch.from_numpy(scores).double().div(temperature).softmax(1).nan_to_num()
        probabilities[:, [places[name] for name in names]] += own.numpy() / len(members)
    return probabilities, np.array(list(places), object)


def _trees(
    members: Sequence[TreeScores], layout: Layout, given: Sequence[Tree] | None, beliefs: bool
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    arcs = [np.mean(each, 0, dtype=float) for each in zip(*(member.arcs for member in members))]
    for scores, tree in zip((sentence for stretch in arcs for sentence in stretch), given or ()):
        _keep(scores[: len(tree.heads) + 1, : len(tree.heads) + 1], tree)
    heads = best_heads(arcs, layout)
    named = [(member.labels(heads), member.names) for member in members]
    probabilities, names = _pooled(named)
    kept = np.array([label for tree in given for label in tree.labels] if given else ["_"] * len(heads), object)
    labels = np.where(kept == "_", names[probabilities.argmax(1)], kept)
    if not beliefs:
        return heads, labels, {}
    of_labels = np.where(kept == "_", _of_labels(named, labels.tolist()), 1)
    return heads, labels, {BELIEF: _of_heads(arcs, heads, layout) * of_labels}


def _of_labels(named: Sequence[Named], labels: Sequence[str]) -> np.ndarray:
    """Return the probability of each word's relation, with any subtype."""
    probabilities, names = _pooled(named, _TEMPERATURE)
    same = np.array(list(map(universal, names))) == np.array(list(map(universal, labels)))[:, None]
    return (probabilities * same).sum(1)


def _of_heads(arcs: Sequence[np.ndarray], heads: np.ndarray, layout: Layout) -> np.ndarray:
    """Return the probability of each word's head, over all trees."""
    tables = (table for stretch in arcs for table in marginals(torch.from_numpy(stretch / _TEMPERATURE)).numpy())
    return np.concatenate([table[np.arange(len(own)), own] for table, own in zip(tables, layout.by_sentence(heads))])


def _keep(scores: np.ndarray, tree: Tree) -> None:
    """Raise the scores of the given arcs so that the best tree keeps them.

    A given label also fixes whether its word is the root.
    """
    weight = len(scores) * np.ptp(scores) + 100
    for word, (head, label) in enumerate(zip(*tree), 1):
        if head != UNKNOWN_HEAD:
            scores[word, head] += weight * len(scores)
        elif label != "_":
            scores[word, 0] += weight if label == "root" else -weight
