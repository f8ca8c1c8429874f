"""The highest-scoring tree with a single root, projective or not."""

import numpy as np

from treeshift.parser.kernels.compiling import PLAIN, compiled_twin


def best_trees(arc_scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Decode a padded batch.

    arc_scores: [batch, dependent, head]; position 0 is the root.
    lengths: [batch], counting words only.
    Returns the heads of all words, sentence after sentence.
    """
    decode = _best_trees if PLAIN.get() else compiled_twin(_best_trees, _greedy, _is_tree, _spanning_tree)
    return decode(arc_scores, lengths)


def _best_trees(arc_scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    heads = np.empty(lengths.sum(), np.int64)
    start = 0
    for sentence in range(len(lengths)):
        size = lengths[sentence] + 1
        scores = arc_scores[sentence, :size, :size]
        tree = _greedy(scores)
        if not _is_tree(tree):
            tree = _spanning_tree(scores)
        for word in range(1, size):
            heads[start + word - 1] = tree[word]
        start += size - 1
    return heads


def _greedy(scores: np.ndarray) -> np.ndarray:
    heads = np.zeros(len(scores), np.int64)
    for word in range(1, len(scores)):
        for head in range(1, len(scores)):
            if head != word and scores[word, head] > scores[word, heads[word]]:
                heads[word] = head
    return heads


def _is_tree(heads: np.ndarray) -> bool:
    walked = np.zeros(len(heads), np.int64)
    roots = 0
    for start in range(1, len(heads)):
        roots += heads[start] == 0
        word = start
        while word and not walked[word]:
            walked[word] = start
            word = heads[word]
        if word and walked[word] == start:
            return False
    return roots == 1


def _spanning_tree(raw: np.ndarray) -> np.ndarray:
    """Find the best tree by Chu-Liu/Edmonds in O(n^2), growing one path and contracting its cycles (Tarjan 1977).

    Every tree has at least one root arc, so a penalty on root arcs larger than any
    difference between trees makes the unconstrained optimum the best single-rooted one.
    """
    size = len(raw)
    scores = np.empty((size, size))
    arcs = np.empty((size, size), np.int32)  # the original arc behind each cell
    largest = 0.0
    for word in range(size):
        for head in range(size):
            scores[word, head] = raw[word, head] if np.isfinite(raw[word, head]) else 0.0
            largest = max(largest, abs(scores[word, head]))
            arcs[word, head] = word * size + head
    for word in range(size):
        scores[word, 0] -= 2 * size * largest + 1

    # A contracted cycle reuses the row and column ("slot") of one member, and gets a new node.
    node, nodes = np.arange(size), size
    container, entering = np.full(2 * size, -1), np.full(2 * size, -1)
    alive, rooted = np.ones(size, np.bool_), np.zeros(size, np.bool_)
    path, place, chosen = np.zeros(size, np.int64), np.full(size, -1), np.zeros(size)
    rooted[0] = True
    for start in range(1, size):
        if rooted[start] or not alive[start]:
            continue
        path[0], place[start], depth = start, 0, 1
        while True:
            slot, best = path[depth - 1], 0
            for head in range(1, size):
                if alive[head] and head != slot and scores[slot, head] > scores[slot, best]:
                    best = head
            entering[node[slot]], chosen[slot] = arcs[slot, best], scores[slot, best]
            if rooted[best]:
                break
            if place[best] < 0:
                path[depth], place[best] = best, depth
                depth += 1
                continue
            cycle = path[place[best] : depth]
            for member in cycle:
                container[node[member]] = nodes
                alive[member] = False
            for other in range(size):
                if alive[other]:
                    scores[best, other] -= chosen[best]
                    for member in cycle[1:]:
                        if scores[member, other] - chosen[member] > scores[best, other]:
                            scores[best, other] = scores[member, other] - chosen[member]
                            arcs[best, other] = arcs[member, other]
                        if scores[other, member] > scores[other, best]:
                            scores[other, best] = scores[other, member]
                            arcs[other, best] = arcs[other, member]
            alive[best], node[best], depth = True, nodes, place[best] + 1
            nodes += 1
        for slot in path[:depth]:
            rooted[slot] = True

    # Outermost first: the arc into a cycle overrides the arcs of the nodes that hold its dependent.
    heads, overridden = np.zeros(size, np.int64), np.zeros(nodes, np.bool_)
    for outer in range(nodes - 1, 0, -1):
        if not overridden[outer]:
            inner = entering[outer] // size
            heads[inner] = entering[outer] % size
            while inner != outer:
                overridden[inner] = True
                inner = container[inner]
    return heads
