"""make_sample.py text|posts|trips|prices FILE [LINES]: write made-up input for the examples."""

import sys

import numpy as np

COMMON = ["the", "of", "and", "a", "to", "in", "spark", "is", "steel", "flint", "on", "fire"]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = COMMON + [a + b + c for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES[:10]]
TOPICS = ["cooking", "music", "science", "sport"]
AT_ONCE = 100_000

random = np.random.default_rng(0)


def uneven(choices, shape):
    """As a real language's words are."""
    weights = 1 / np.arange(1, len(choices) + 1)
    return random.choice(np.array(choices, dtype=object), shape, p=weights / weights.sum())


def text(count):
    return map(" ".join, uneven(WORDS, (count, 11)).tolist())


def posts(count):
    """A topic and a text, a fifth of whose words are the topic's own favourites."""
    topics, words = random.integers(0, len(TOPICS), count), uneven(WORDS, (count, 15))
    favourites = np.array(WORDS, dtype=object)[1000 + 100 * topics[:, None] + random.integers(0, 100, words.shape)]
    words = np.where(random.random(words.shape) < 0.2, favourites, words)
    return (f"{TOPICS[topic]}\t{' '.join(row)}" for topic, row in zip(topics.tolist(), words.tolist(), strict=True))


def table(*columns):
    return map(",".join, zip(*[column.astype(str).tolist() for column in columns], strict=True))


def trips(count):
    times = np.datetime64("2024-01-01T00:00:00") + random.integers(0, 366 * 86_400, count)
    miles = random.exponential(3, count).round(2)
    zones = uneven(range(1, 261), (2, count))
    return table(times, uneven(range(1, 7), count), miles, *zones, (3 + 2.5 * miles).round(2))


def prices(count):
    symbols = random.choice([word.upper() for word in WORDS[100:20_000:10]], count)
    days = np.datetime64("2000-01-01") + random.integers(0, 9000, count)
    low, opening, close, high = np.sort(random.lognormal(4, 0.1, (4, count)), axis=0).round(2)
    volumes = random.integers(1000, 10_000_000, count)
    return table(np.full(count, "NYSE"), symbols, days, opening, high, low, close, volumes, close)


kind, path, lines = [*sys.argv[1:], 1_600_000][:3]
with open(path, "w") as sample:
    if kind == "trips":
        sample.write("pickup_time,passenger_count,trip_distance,pickup_zone,dropoff_zone,fare\n")
    for first in range(0, int(lines), AT_ONCE):
        make = {"text": text, "posts": posts, "trips": trips, "prices": prices}[kind]
        sample.writelines(line + "\n" for line in make(min(AT_ONCE, int(lines) - first)))
