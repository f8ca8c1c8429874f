"""The negative log-likelihood of gold heads, summed over a padded batch.

scores: [sentences, dependent, head], with -inf at padded heads; position 0 is the root.
gold: [sentences, dependent], with NO_HEAD at the root and the padding.
"""

import torch
from torch import Tensor
from torch.nn import functional

NO_HEAD = -100
# Added to every arc's chance. Without it, a confident cycle makes the determinant vanish in rounding.
_FLOOR = 1e-12


def head_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """Each word chooses its head alone (Dozat and Manning 2017)."""
    return functional.cross_entropy(scores.flatten(0, 1).float(), gold.flatten(), ignore_index=NO_HEAD, reduction="sum")


def tree_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """The gold tree competes with all single-rooted trees, summed by the matrix-tree theorem (Koo et al. 2007)."""
    scores, gold = scores[:, 1:].double(), gold[:, 1:]
    words = gold != NO_HEAD
    loops = torch.eye(scores.shape[2], dtype=torch.bool, device=scores.device)[1:]
    # A word has one head in every tree, so normalising its scores leaves the trees' chances as they are.
    chances = scores.masked_fill(loops, -torch.inf).log_softmax(2)
    weights = chances.exp() + _FLOOR
    from_root = weights[:, :, :1] * words[:, :, None]
    between = weights[:, :, 1:] * (words[:, :, None] & words[:, None, :])
    laplacian = torch.diag_embed(between.sum(2) + ~words) - between  # the identity, over the padding
    all_trees = torch.linalg.slogdet(torch.cat([from_root, laplacian[:, :, 1:]], 2)).logabsdet
    gold_tree = functional.nll_loss(chances.flatten(0, 1), gold.flatten(), ignore_index=NO_HEAD, reduction="sum")
    return (all_trees.sum() + gold_tree).float()


ARC_LOSSES = {"heads": head_loss, "tree": tree_loss}
