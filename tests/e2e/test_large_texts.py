"""The text readers' short cuts, on seeded input that is long enough to take them all."""

import random
from collections import Counter

import pytest

from support.wick import fold, wick

pytestmark = pytest.mark.portable


def branching_stacks(seed, count):
    """Root first. Each leaves the one before it or any earlier one, and some repeat it or stop inside it."""
    choose = random.Random(seed)
    names = [f"f{n}_" + "x" * choose.randrange(70) for n in range(60)]
    stacks = [("main",)]
    while len(stacks) < count:
        base = choose.choice([stacks[-1], choose.choice(stacks)])
        kept = max(1, len(base) - choose.choice([0, 1, 2, 3, 30]))
        stacks.append(base[:kept] + tuple(choose.choices(names, k=choose.choice([0, 1, 2, 5, 25]))))
    return stacks


def as_folded(stacks):
    return "".join(f"{';'.join(stack)} 1\n" for stack in stacks)


@pytest.mark.parametrize("order", [list, sorted])
def test_folded_lines_that_share_their_starts(order, tmp_path):
    stacks = order(branching_stacks(1, 3000))
    assert fold(stdin=as_folded(stacks)) == Counter(stacks)
    (tmp_path / "first").write_text(as_folded(stacks[::2]))
    (tmp_path / "all").write_text(as_folded(stacks))
    assert fold(tmp_path / "first", tmp_path / "all") == Counter(stacks[::2] + stacks)


def test_two_spellings_of_a_name_make_one_box():
    text = b"a;b;c 1\na;caf\xe9;c 1\na;b;d 1\na;caf\xc3\xa9;c 2\n"
    assert wick("flame", stdin=text).stdout.count("<title>café (3 samples") == 1


@pytest.mark.parametrize("decimals", [6, 9])
def test_perf_chains_that_share_their_ends(decimals):
    choose = random.Random(2)
    records, expected = [], Counter()
    for number, stack in enumerate(branching_stacks(3, 3000)):
        thread = choose.choice([7, 7, 7, choose.randrange(200)])
        period = choose.choice([1, 250_000, choose.randrange(10**12)])
        records.append(f"app{thread % 3} {thread:5} [001] {99 + number / 7:12.{decimals}f}: {period:10} cycles: \n")
        for depth, name in reversed(list(enumerate(stack))):
            offset = choose.randrange(2) if depth + 2 >= len(stack) else 0
            records.append(f"\t{0x1A00 + offset:16x} {name}+{offset:#x} (/usr/bin/app)\n")
        records.append("\n")
        expected[(f"app{thread % 3}", *stack)] += period
    result = wick("fold", stdin="".join(records))
    assert (fold(stdin=result.stdout), result.stderr) == (expected, "")
