"""The negative log-likelihood of gold heads, summed over a padded batch.

scores: [sentences, dependent, head], with -inf at padded heads; position 0 is the root.
gold: [sentences, dependent], with NO_HEAD at the root, the padding, and words whose head is not known.
"""

import torch
from torch import Tensor
from torch.nn import functional

NO_HEAD = -100
# Added to every arc's probability. Without it, a confident cycle makes the determinant vanish in rounding.
_FLOOR = 1e-12


def head_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """Return the loss when each word chooses its head alone (Dozat and Manning 2017)."""
    return functional.cross_entropy(scores.flatten(0, 1).float(), gold.flatten(), ignore_index=NO_HEAD, reduction="sum")


def _log_probabilities(scores: Tensor) -> Tensor:
    """Return the log-probabilities [sentences, word, head] of each word's heads.

    A word has one head in every tree, so normalising its scores leaves the trees' probabilities as they are.
    """
    loops = torch.eye(scores.shape[2], dtype=torch.bool, device=scores.device)[1:]
    return scores[:, 1:].double().masked_fill(loops, -torch.inf).log_softmax(2)


def _log_sum_of_trees(weights: Tensor, words: Tensor) -> Tensor:
    """Return the log of the total weight of all single-rooted trees, by the matrix-tree theorem (Koo et al. 2007)."""
    from_root = weights[:, :, :1] * words[:, :, None]
    between = weights[:, :, 1:] * (words[:, :, None] & words[:, None, :])
    laplacian = torch.diag_embed(between.sum(2) + ~words) - between  # the identity, over the padding
    return torch.linalg.slogdet(torch.cat([from_root, laplacian[:, :, 1:]], 2)).logabsdet.sum()


def tree_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """Return the negative log-probability of the gold tree among all single-rooted trees."""
    log_probs, gold = _log_probabilities(scores), gold[:, 1:]
    all_trees = _log_sum_of_trees(log_probs.exp() + _FLOOR, gold != NO_HEAD)
    gold_tree = functional.nll_loss(log_probs.flatten(0, 1), gold.flatten(), ignore_index=NO_HEAD, reduction="sum")
    return (all_trees + gold_tree).float()


def partial_tree_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """Return the negative log-probability of all trees that contain the annotated arcs."""
    log_probs, gold, words = _log_probabilities(scores), gold[:, 1:], scores[:, 0, 1:].isfinite()
    weights, known = log_probs.exp() + _FLOOR, gold != NO_HEAD
    fixed = torch.where(known[:, :, None], functional.one_hot(gold.clamp(min=0), scores.shape[2]).double(), weights)
    arcs = functional.nll_loss(log_probs.flatten(0, 1), gold.flatten(), ignore_index=NO_HEAD, reduction="sum")
    return (_log_sum_of_trees(weights, words) - _log_sum_of_trees(fixed, words) + arcs).float()


@torch.enable_grad()
def marginals(scores: Tensor) -> Tensor:
    """Return the probability of each arc over all single-rooted trees, as [sentences, word, head]."""
    weights = (_log_probabilities(scores).exp() + _FLOOR).requires_grad_()
    (slopes,) = torch.autograd.grad(_log_sum_of_trees(weights, scores[:, 0, 1:].isfinite()), weights)
    return (slopes * weights.detach()).clamp(0, 1)


ARC_LOSSES = {"heads": head_loss, "tree": tree_loss}
PARTIAL_ARC_LOSSES = {"heads": head_loss, "tree": partial_tree_loss}
