#!/usr/bin/env python3
"""The reduce half of a word count, and its combiner: adds up the counts of each word, whose lines come together."""

import sys
from itertools import groupby

pairs = (line.split("\t") for line in sys.stdin)
for word, group in groupby(pairs, key=lambda pair: pair[0]):
    print(f"{word}\t{sum(int(count) for _, count in group)}")
