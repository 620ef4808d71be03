"""Random numbers, against an implementation of Philox4x32-10 on Python's integers."""

import numpy as np
import pytest
import scipy.stats

from refusals import refused
from samples import assert_same

SEED = 0x0123456789ABCDEF
WORD = 2**32


def philox(counter, key):
    for _ in range(10):
        high0, low0 = divmod(0xD2511F53 * counter[0], WORD)
        high1, low1 = divmod(0xCD9E8D57 * counter[2], WORD)
        counter = [high1 ^ counter[1] ^ key[0], low1, high0 ^ counter[3] ^ key[1], low0]
        key = [(key[0] + 0x9E3779B9) % WORD, (key[1] + 0xBB67AE85) % WORD]
    return counter


def blocks(sequence, count):
    """Each as one integer of 128 bits. `sequence` sets the distributions apart."""
    words = (philox([i, 0, sequence, 0], [SEED % WORD, SEED // WORD]) for i in range(count))
    return [sum(word << 32 * i for i, word in enumerate(block)) for block in words]


def fields(sequence, count, bits):
    return [
        block >> shift & (2**bits - 1)
        for block in blocks(sequence, count)
        for shift in range(0, 128, bits)
    ]


def test_the_reference_gives_the_known_answers_of_random123():
    assert philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    ones = [WORD - 1] * 4
    assert philox(ones, ones[:2]) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]


@pytest.mark.parametrize(("dtype", "precision"), [("f4", 24), ("f8", 53)])
def test_uniform_numbers_have_philoxs_bits_however_the_draws_are_cut(s, dtype, precision):
    size = np.dtype(dtype).itemsize
    expected = [
        (x >> 8 * size - precision) / 2**precision for x in fields(0x100 + size, 50, 8 * size)
    ]
    rng = s.rng(SEED)
    drawn = [rng.random(shape, dtype).reshape(-1) for shape in (None, 2, 0, (7, 11))]
    assert_same(np.concatenate(drawn), np.array(expected[:80], dtype))


def test_normal_numbers_are_box_and_mullers(s):
    first, second = np.array(fields(0x208, 100, 64), object).reshape(-1, 2).T
    radius = np.sqrt(-2 * np.log((first.astype(float) + 0.5) / 2**64))
    angle = np.pi * ((second >> 11).astype(float) / 2**52 - 1)
    expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    assert_same(s.rng(SEED).standard_normal((100, 2)), expected, 32, 1.0)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_integers_scale_a_whole_block(s, dtype):
    limits = np.iinfo(dtype)
    for low, high in ((limits.min, limits.max), (limits.min + 3, 100), (5, 5)):
        expected = [low + (block * (high - low + 1) >> 128) for block in blocks(0x300, 40)]
        assert_same(
            s.rng(SEED).integers(low, high, 40, dtype, endpoint=True), np.array(expected, dtype)
        )


def test_small_integers_have_no_modulo_bias(s):
    numbers = s.rng(0).integers(0, 150, 1_000_000, np.uint8)
    assert (int(numbers.min()), int(numbers.max())) == (0, 149)
    assert float((numbers < 106).mean()) == pytest.approx(106 / 150, abs=0.002)


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda rng, n: rng.standard_normal(n, np.float32), scipy.stats.norm()),
        (lambda rng, n: rng.normal(3, 2, n), scipy.stats.norm(3, 2)),
        (lambda rng, n: rng.uniform(-1, np.full(n, 4)), scipy.stats.uniform(-1, 5)),
    ],
)
def test_floats_follow_their_distribution(s, draw, distribution):
    assert scipy.stats.kstest(draw(s.rng(1), 100_000).numpy(), distribution.cdf).pvalue > 1e-3


def test_permutations_are_equally_likely_and_keep_rows_whole(s):
    rng = s.rng(2)
    orders, counts = np.unique(
        np.stack([rng.permutation(3) for _ in range(300)]).numpy(), axis=0, return_counts=True
    )
    assert np.sort(orders).tolist() == [[0, 1, 2]] * 6
    assert scipy.stats.chisquare(counts).pvalue > 1e-3
    host = np.arange(40).reshape(2, 20)
    assert_same(s.rng(3).permutation(host, axis=1), host[:, s.rng(3).permutation(20).numpy()])


def test_seeds_and_missing_seeds_give_other_numbers(s):
    assert len({float(s.rng(seed).random()) for seed in (0, 1, 2**32, None, None)}) == 5


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        (lambda s: s.rng(-1), "seed must be at least 0"),
        (lambda s: s.rng(1.5), "seed must be an integer"),
        (lambda s: s.rng(0).random(2, np.float16), "must be f32 or f64"),
        (lambda s: s.rng(0).random(-1), "negative extent"),
        (lambda s: s.rng(0).integers(0), "there are none from 0 up to 0"),
        (lambda s: s.rng(0).integers(0, 257, dtype="u1"), "0 to 256 is out of range for u8"),
        (lambda s: s.rng(0).normal(0, -1), "must not be negative"),
    ],
)
def test_a_bad_draw_is_refused_at_once(s, mistake, text):
    with refused("INVALID_ARGUMENT", text):
        mistake(s)
