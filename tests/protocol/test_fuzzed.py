import random

import pytest

from ..fuzzing import targets


@pytest.mark.parametrize("target", targets.SEEDS)
def test_spliced_inputs_keep_the_fuzzers_properties(target):
    rng, seeds = random.Random(1), targets.SEEDS[target]
    for _ in range(150):
        first, second = rng.choice(seeds), rng.choice(seeds)
        cut, start = rng.randrange(len(first)), rng.randrange(len(second))
        target(first[:cut] + second[start : start + rng.randrange(9)] + first[cut:])
