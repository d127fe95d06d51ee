"""The hardest abstracts to read, by syllables for each word."""

import re
import sys

from pyspark import SparkContext

VOWELS = set("aeiouy")


def syllables(word):
    count, previous = 0, False
    for letter in word:
        is_vowel = letter in VOWELS
        if is_vowel and not previous:
            count += 1
        previous = is_vowel
    return max(1, count - word.endswith("e"))


def grade(text):
    words = re.findall(r"[a-z]+", text.lower())
    sentences = [s for s in re.split(r"[.!?]", text) if s.strip()]
    return 0.39 * len(words) / len(sentences) + 11.8 * sum(map(syllables, words)) / len(words) - 15.59


sc = SparkContext()
documents = sc.textFile(sys.argv[1] + "/abstracts.tsv").map(lambda line: tuple(line.split("\t", 1)))
grades = documents.mapValues(grade).cache()
print([(name, round(value, 2)) for name, value in grades.takeOrdered(3, key=lambda kv: (-kv[1], kv[0]))])
print(round(grades.values().mean(), 4))
sc.stop()
