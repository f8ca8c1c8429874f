from itertools import islice

import numpy as np
import pytest

from treeshift.parser.training.batching import BucketBatches, SentenceBatches, WordBatches
from treeshift.parser.training.domain_sampling import DomainRounds, DomainWeighted, Ramp, Upsampled
from treeshift.parser.training.sampling import Epoch, FineTuning, Pool, Shuffled

BATCHINGS = [WordBatches(300), SentenceBatches(32), BucketBatches(32, 20_000)]
SAMPLERS = [
    Shuffled(),
    Shuffled(2),
    FineTuning(),
    Ramp(),
    *(k(mu) for k in (DomainWeighted, DomainRounds) for mu in (0, 0.35, 1)),
]


def pool_of(sizes, batching=BATCHINGS[1], *, tasks=False):
    """The last domain is the target."""
    domains = np.repeat(range(len(sizes)), sizes)
    lengths = 1 + np.random.default_rng(0).geometric(1 / 18, len(domains))
    return Pool(lengths, domains * tasks, domains, domains == len(sizes) - 1, batching)


def epoch(sampler, pool, seed=0, first=0, horizon=1000):
    return list(sampler.epoch(pool, Epoch(np.random.default_rng(seed), first, horizon)))


def stream(sampler, pool, horizon):
    def batches():
        made = 0
        while True:
            for batch in epoch(sampler, pool, made, made, horizon):
                made += 1
                yield batch

    return list(islice(batches(), horizon))


@pytest.mark.parametrize("sizes", [(900, 100), (3, 1)])
@pytest.mark.parametrize("batching", BATCHINGS, ids=repr)
@pytest.mark.parametrize("sampler", SAMPLERS, ids=repr)
def test_every_sampler_yields_repeatable_batches_of_what_it_may_draw(sampler, batching, sizes):
    pool = pool_of(sizes, batching)
    batches = epoch(sampler, pool)
    assert batches and all(len(batch) and sampler.drawable(pool)[batch].all() for batch in batches)
    assert [batch.tolist() for batch in batches] == [batch.tolist() for batch in epoch(sampler, pool)]


@pytest.mark.parametrize("batching", BATCHINGS, ids=repr)
@pytest.mark.parametrize(("temperature", "ratio"), [(None, 1), (1, 9), (2, 3)])
def test_task_schedules_share_out_the_updates_and_see_each_sentence_once(batching, temperature, ratio):
    pool = pool_of((9000, 1000), batching, tasks=True)
    batches = epoch(Shuffled(temperature), pool)
    assert sorted(np.concatenate(batches)) == list(range(10_000))
    assert all(len(set(pool.tasks[batch])) == 1 for batch in batches)
    tasks = [pool.tasks[batch[0]] for batch in batches]
    assert tasks.count(0) / tasks.count(1) == pytest.approx(ratio, rel=0.12)
    assert tasks != sorted(tasks)


@pytest.mark.parametrize("size", [1000, 13_000])
def test_a_treebank_gives_32_buckets_whatever_its_size(size):
    pool = pool_of((size,), BATCHINGS[2])
    spans = sorted((pool.lengths[batch].min(), pool.lengths[batch].max()) for batch in epoch(Shuffled(), pool))
    assert len(spans) == 32
    assert all(spans[n][1] < spans[n + 1][0] for n in range(31))


@pytest.mark.parametrize("kind", [DomainWeighted, DomainRounds])
@pytest.mark.parametrize("mu", [0, 0.1, 0.35, 1])
def test_the_in_domain_share_is_mu(kind, mu):
    pool = pool_of([800] * 10)
    batches = stream(kind(mu), pool, 500)
    assert {len(batch) for batch in batches} == {32}
    assert pool.in_domain[np.concatenate(batches)].mean() == pytest.approx(mu, abs=0.012 * (0 < mu < 1))


@pytest.mark.parametrize(("mu", "exhausted"), [(0, False), (0.02, False), (0.45, True), (1, True)])
def test_an_epoch_has_no_repeats_and_ends_when_a_pool_runs_dry(mu, exhausted):
    pool = pool_of([800] * 10)
    drawn = np.concatenate(epoch(DomainWeighted(mu), pool))
    assert len(set(drawn)) == len(drawn)
    assert 0 <= (pool.in_domain == exhausted).sum() - (pool.in_domain[drawn] == exhausted).sum() < 32


@pytest.mark.parametrize("mu", [0.1, 1])
def test_a_round_is_25_batches_without_repeats(mu):
    drawn = np.concatenate(epoch(DomainRounds(mu), pool_of([800] * 10)))
    assert len(set(drawn)) == len(drawn) == 25 * 32


def test_rounds_choose_other_domains_uniformly_but_the_paper_by_size():
    pool = pool_of((3000, 1000, 800))
    for kind, share in ((DomainRounds, 0.5), (DomainWeighted, 0.75)):
        assert (pool.domains[np.concatenate(stream(kind(0), pool, 300))] == 0).mean() == pytest.approx(share, abs=0.02)


def test_mu_fills_the_recipes_own_budget():
    pool = pool_of((900, 300), WordBatches(300))
    assert np.mean([pool.lengths[b].sum() for b in stream(DomainWeighted(0.5), pool, 300)]) == pytest.approx(
        300, rel=0.05
    )


def test_the_ramp_rises_from_the_natural_share():
    pool = pool_of((7200, 800))
    shares = np.array([pool.in_domain[batch].mean() for batch in stream(Ramp(0.7), pool, 1000)])
    assert np.polyfit(np.linspace(0, 1, 1000), shares, 1) == pytest.approx([0.6, 0.1], abs=0.02)


@pytest.mark.parametrize(("sizes", "share"), [((7200, 800), 0.3), ((2000, 6000), 0.75)])
def test_upsampling_never_gives_the_target_less_than_its_natural_share(sizes, share):
    pool = pool_of(sizes)
    drawn = np.concatenate(list(stream(Upsampled(0.3), pool, 300)))
    assert pool.in_domain[drawn].mean() == pytest.approx(share, abs=0.02)


def test_fine_tuning_switches_once():
    pool = pool_of((900, 100))
    shares = [pool.in_domain[batch].mean() for batch in stream(FineTuning(0.25), pool, 200)]
    assert shares == [0] * 150 + [1] * 50
