"""Sensor readings with missing and broken fields, counted in accumulators."""

import sys

from pyspark import SparkContext

sc = SparkContext(appName="clean")
bad_rows = sc.accumulator(0)
sentinels = sc.accumulator(0)


def clean(line):
    global bad_rows
    try:
        station, hour, temp, humidity = [x.strip() for x in line.split(";")]
        celsius = float(temp)
        if celsius == -9999:
            sentinels.add(1)
            return []
        return [(station.upper(), (celsius * 9 / 5 + 32, int(humidity) if humidity else None))]
    except (ValueError, IndexError):
        bad_rows += 1
        return []


readings = sc.textFile(sys.argv[1] + "/sensors.txt").flatMap(clean)
humid = readings.filter(lambda r: r[1][1] is not None and r[1][1] > 50)
hottest = humid.mapValues(lambda v: v[0]).reduceByKey(lambda a, b: a if a > b else b).collect()
print(len(hottest), [(s, round(t, 2)) for s, t in sorted(hottest)[:4]])
print("bad:", bad_rows.value, "sentinels:", sentinels.value)
sc.stop()
