from dataclasses import dataclass

from treeshift.parser.training.sampling import Sampler


@dataclass(frozen=True)
class ShortFirst(Sampler):
    until: float = 0.2

    def epoch(self, pool, epoch):
        longest = sorted(pool.lengths)[len(pool.lengths) // 2 if epoch.progress(0) < self.until else -1]
        members = (pool.lengths <= longest).nonzero()[0]
        for batch in pool.batching.cut(pool.lengths[members], epoch.rng, None):
            yield members[batch]
