"""Every fast path against a plain version, gradients included."""

import copy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from support import is_tree, sentences
from torch.nn import functional

from treeshift.parser.kernels import lstm_cpu
from treeshift.parser.kernels.lstm_cpu import CpuLayer
from treeshift.parser.kernels.lstm_gpu import chunked_layer
from treeshift.parser.network.architecture import Architecture
from treeshift.parser.network.batch import Batch
from treeshift.parser.network.encoders.lstm import Layer
from treeshift.parser.network.network import predict, with_outputs
from treeshift.parser.network.predictors.arc_losses import NO_HEAD, tree_loss
from treeshift.parser.network.quantised import quantise
from treeshift.parser.network.vocabulary import Vocabulary
from treeshift.parser.sentence import Tree
from treeshift.parser.storage.saved_model import build_network

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DATA = sentences("prose")[:14]
TASKS = {"a": DATA, "b": DATA}
VOCABULARY = with_outputs(Vocabulary.build(TASKS, tag_column="xpos"), ["trees"], TASKS)


def network(**shape):
    torch.manual_seed(0)
    sizes = {"word_dim": 12, "tag_dim": 6, "lstm_hidden": 16, "arc_dim": 10, "label_dim": 7}
    made = build_network(Architecture(**sizes | shape), VOCABULARY)
    for parameter in made.predictors["trees"].heads.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return made


EXAMPLES = [replace(VOCABULARY.encode(s, 1), targets=network().targets(s, 1)) for s in DATA]


def batch_of(made, examples=EXAMPLES):
    return Batch(examples, made.device)


def assert_same_with_gradients(fast, plain, inputs, tolerance=2e-4):
    torch.testing.assert_close(fast, plain, atol=tolerance, rtol=tolerance)
    probe = torch.randn_like(plain)
    gradients = [torch.autograd.grad(out, inputs, probe, materialize_grads=True) for out in (fast, plain)]
    assert any(gradient.abs().max() > 0.01 for gradient in gradients[1])
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=tolerance)


def plain_lstm(inputs, masks, sizes, weights):
    """One sentence, one direction and one step at a time."""
    starts, rows = np.cumsum([0, *sizes]), [[None, None] for _ in inputs]
    for sentence in range(sizes[0]):
        places = [start + sentence for start, size in zip(starts, sizes) if sentence < size]
        for direction in (0, 1):
            state = cell = torch.zeros_like(masks[0, :1])
            for place in places[:: -1 if direction else 1]:
                carried = state * masks[direction, sentence], cell
                state, cell = torch.lstm_cell(inputs[place][None], carried, *weights[4 * direction : 4 * direction + 4])
                rows[place][direction] = state[0]
    return torch.stack([torch.cat(row) for row in rows])


def cpu_layer(inputs, masks, sizes, weights):
    return CpuLayer.apply(inputs, masks, sizes, *weights)


@pytest.mark.parametrize("hidden", [16, 7])
@pytest.mark.parametrize("scale", [1, 8])
@pytest.mark.parametrize(
    ("layer", "device", "threads"),
    [
        (cpu_layer, "cpu", 1),
        (cpu_layer, "cpu", 3),
        (chunked_layer, "cpu", 1),
        pytest.param(chunked_layer, "cuda", 1, marks=cuda),
    ],
)
def test_lstm_with_recurrent_dropout(layer, device, threads, hidden, scale, monkeypatch):
    monkeypatch.setattr(lstm_cpu, "thread_count", lambda work: threads)
    torch.manual_seed(0)
    sizes = [9, 9, 8, 7, 5, 5, 4, 3, 2, 2, 1]
    weights = list(torch.nn.LSTM(5, hidden, bidirectional=True).to(device).parameters())
    inputs = (scale * torch.randn(sum(sizes), 5, device=device)).requires_grad_()
    masks = (torch.rand(2, 9, hidden, device=device) > 0.3) / 0.7
    arguments = inputs, masks, sizes, weights
    assert_same_with_gradients(layer(*arguments), plain_lstm(*arguments), [inputs, *weights])


def test_lstm_without_masks_is_torchs():
    layer, sizes, inputs = Layer(5, 32, "orthogonal"), [70, 70, 3, 1], torch.randn(144, 5, requires_grad=True)
    plain = layer.lstm(torch.nn.utils.rnn.PackedSequence(inputs, torch.tensor(sizes)))[0].data
    assert_same_with_gradients(layer(inputs, sizes, None), plain, [inputs, *layer.parameters()])


def test_a_high_forget_bias_carries_the_first_word_to_the_last():
    def reach(bias):
        layer, inputs = Layer(4, 16, "orthogonal", bias), torch.zeros(30, 4, requires_grad=True)
        for name, parameter in layer.named_parameters():
            if "weight_hh" in name:
                torch.nn.init.zeros_(parameter)
        (gradient,) = torch.autograd.grad(layer(inputs, [1] * 30, None)[-1, :16].sum(), inputs)
        return float(gradient[0].norm() / gradient[-1].norm())

    assert reach(0) < 1e-6 and reach(3) == pytest.approx(torch.sigmoid(torch.tensor(3.0)).item() ** 29, rel=1e-3)


def plain_loss(made, examples):
    """Sentence by sentence, scoring every label at every head."""
    total, head = 0, made.predictors["trees"].heads[1]
    for example in examples:
        batch = batch_of(made, [example])
        roles = made.predictors["trees"].mlps[-1](made.encoder(batch), batch)
        padded = [functional.pad(role, (0, 1), value=1) for role in roles]
        if made.shape.head == "dozat":
            arcs = padded[0] @ head.arc @ roles[1].T
            labels = torch.einsum("di,ilj,hj->dhl", padded[2], head.label, padded[3])
        else:
            arcs = padded[0] @ head.arc @ padded[1].T
            labels = torch.einsum("di,ilj,hj->dhl", roles[2], head.label, roles[3]) + head.label_bias
        heads = torch.tensor(example.targets["head"])
        total += functional.cross_entropy(arcs[1:], heads, reduction="sum")
        at_gold = labels[torch.arange(1, len(arcs)), heads]
        total += functional.cross_entropy(at_gold, torch.tensor(example.targets["deprel"]), reduction="sum")
    return total / sum(map(len, examples))


@pytest.mark.parametrize("shape", [{}, {"head": "machamp", "shared_mlp": False}, {"char_dim": 9}])
def test_the_loss_of_a_packed_batch(shape):
    made = network(**shape)
    assert len(batch_of(made).layout.stretches) > 1
    assert_same_with_gradients(made.loss(batch_of(made)), plain_loss(made, EXAMPLES), list(made.parameters()))


@pytest.mark.parametrize("spread", [1, 4])
def test_the_tree_loss_sums_over_every_single_rooted_tree(spread):
    torch.manual_seed(0)
    trees = [[2, 0, 2, 5, 3], [3, 3, 0], [0]]
    scores = (spread * torch.randn(3, 6, 6)).requires_grad_()
    gold = torch.tensor([[NO_HEAD, *heads] + [NO_HEAD] * (5 - len(heads)) for heads in trees])
    padding = torch.tensor([[head > len(heads) for head in range(6)] for heads in trees])
    plain = 0
    for table, heads in zip(scores, trees):
        rivals = [rival for rival in product(range(len(heads) + 1), repeat=len(heads)) if is_tree(rival)]
        totals = table[torch.arange(1, len(heads) + 1), torch.tensor([heads, *rivals])].sum(1)
        plain += totals[1:].logsumexp(0) - totals[0]
    assert_same_with_gradients(tree_loss(scores.masked_fill(padding[:, None], -torch.inf), gold), plain, [scores])


def test_the_tree_loss_recovers_from_a_confident_cycle():
    scores = torch.zeros(1, 5, 5)
    scores[0, 3, 4] = scores[0, 4, 3] = 200
    loss = tree_loss(scores.requires_grad_(), torch.tensor([[NO_HEAD, 0, 1, 2, 3]]))
    (gradient,) = torch.autograd.grad(loss, scores)
    assert 0 < loss < 300 and gradient.isfinite().all() and gradient[0, 3, 4] > 0.5 > -0.5 > gradient[0, 3, 2]


def test_spelling_is_a_pooled_convolution():
    made = network(char_dim=9)
    spelling, example = made.encoder.spelling, EXAMPLES[0]
    kernel = spelling.filters.weight.view(9, 3, -1).transpose(1, 2)
    words = (spelling.characters(torch.tensor(VOCABULARY.spell(form))).T for form in example.forms)
    plain = torch.stack([functional.conv1d(word, kernel, spelling.filters.bias).relu().amax(1) for word in words])
    assert_same_with_gradients(spelling(batch_of(made, [example]))[1:], plain, list(spelling.parameters()))


def test_a_parse_is_the_same_alone_and_in_a_batch():
    made = network(char_dim=9, dropout=0.5)
    assert predict(made, EXAMPLES) == [predict(made, [example])[0] for example in EXAMPLES]
    for tree in map(Tree.of, predict(made, EXAMPLES)):
        assert [label == "root" for label in tree.labels] == [head == 0 for head in tree.heads]


def test_embedding_dropout_drops_whole_vectors_and_doubles_a_lone_survivor():
    made = network(embedding_dropout=0.33)
    encoder, batch = made.encoder, batch_of(made, EXAMPLES * 5)
    ratios = (encoder.train().embed(batch) / encoder.eval().embed(batch)).round(decimals=3)
    assert (ratios[:, :12] == ratios[:, :1]).all() and (ratios[:, 12:] == ratios[:, -1:]).all()
    assert set(map(tuple, ratios[:, [0, -1]].tolist())) == {(0, 0), (1, 1), (2, 0), (0, 2)}
    assert (ratios[:, 0] == 0).float().mean() == pytest.approx(0.33, abs=0.05)


@pytest.mark.parametrize("head", ["dozat", "machamp"])
def test_quantised_vectors_and_scores_are_close(head):
    made = network(head=head).eval()
    rounded, batch = copy.deepcopy(made), batch_of(made)
    quantise(rounded)

    def outputs(each):
        roles, scorer = made.predictors["trees"].mlps[0](made.encoder(batch), batch), each.predictors["trees"].heads[1]
        arcs = scorer.arc_scores(roles, batch)[0].nan_to_num(neginf=0)
        return (
            each.encoder(batch),
            arcs,
            scorer.label_scores(
                roles, batch.word_tokens, batch.tensor(batch.layout.head_tokens(batch.layout.target("head")))
            ),
        )

    with torch.no_grad():
        for exact, near in zip(outputs(made), outputs(rounded)):
            assert 0 < (exact - near).norm() / exact.norm() < 0.06


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
@pytest.mark.parametrize("arc_loss", ["heads", "tree"])
def test_bfloat16_stays_near_float32(device, arc_loss):
    made = network(arc_loss=arc_loss)
    exact = made.loss(batch_of(made)).item()
    made.to(device).mixed_precision = True
    loss = made.loss(batch_of(made))
    loss.backward()
    assert loss.item() == pytest.approx(exact, rel=0.02)
    assert made.encoder.words.weight.grad.isfinite().all()
