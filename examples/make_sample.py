"""make_sample.py FILE: write about 100 MB of made-up text, whose words are as uneven as a real language's."""

import sys

import numpy as np

COMMON = ["the", "of", "and", "a", "to", "in", "spark", "is", "steel", "flint", "on", "fire"]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
RARE = [a + b + c for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES[:10]]
WORDS = np.array(COMMON + RARE, dtype=object)

weights = 1 / np.arange(1, len(WORDS) + 1)
random = np.random.default_rng(0)
with open(sys.argv[1], "w") as sample:
    for _ in range(16):
        lines = random.choice(WORDS, size=(100_000, 11), p=weights / weights.sum())
        sample.writelines(" ".join(line) + "\n" for line in lines.tolist())
