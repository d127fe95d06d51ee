"""Suggest friends of friends, by the number of friends in common."""

import sys

from pyspark import SparkContext


def candidates(line):
    user, listed = line.split("\t")
    user = int(user)
    friends = [int(f) for f in listed.split(",") if f != ""]
    pairs = [((user, f), -1000000) for f in friends]
    for i in range(len(friends)):
        for j in range(i + 1, len(friends)):
            pairs.append(((friends[i], friends[j]), 1))
    return pairs


sc = SparkContext(appName="people you may know")
mutual = sc.textFile(sys.argv[1] + "/friends.tsv").flatMap(candidates).reduceByKey(lambda a, b: a + b)
strangers = mutual.filter(lambda x: x[1] > 0)
both_ways = strangers.flatMap(lambda x: [(x[0][0], [(x[1], x[0][1])]), (x[0][1], [(x[1], x[0][0])])])
suggestions = both_ways.reduceByKey(lambda a, b: a + b).mapValues(
    lambda found: [who for _, who in sorted(found, key=lambda c: (-c[0], c[1]))[:5]]
)
for user, people in sorted(suggestions.filter(lambda x: x[0] in (11, 24, 37, 49)).collect()):
    print(str(user) + "\t" + ",".join(map(str, people)))
sc.stop()
