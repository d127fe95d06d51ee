"""Time SQL's functions in one session, on Firesteel or PySpark, and print the results as JSON.

    sql_functions.py SCALE [NAME ...]

Each expression is computed for every row of a cached table of orders, and its values are hashed and added up.
"""

import json
import sys
import time

ROWS, PARTITIONS = 1_000_000, 4
# The best of several runs counts, as far as they fit in this time.
MOST_RUNS, ENOUGH_SECONDS = 3, 0.4

FIRST_NAMES = "Ada Björn Chidi Dana Emeka Farah Grace Hiro Ines José Kofi Lena Mateo Noor Olga Priya Rosa Sam 美咲"
LAST_NAMES = "Adams Brown Chen Diaz Evans Fischer Garcia Haddad Ito Jones Khan Lopez Müller Nguyen Okafor Patel Rossi"
WORDS = """the a of and to order parcel arrived late early box was damaged fine great thanks please call before delivery
leave at door refund never again quick service café price too high would buy size small large colour wrong gift"""


def number(seed, bound):
    return f"pmod(hash(id, {seed}), {bound})"


def one_of(seed, words):
    return f"array({', '.join(map(repr, words.split()))})[{number(seed, len(words.split()))}]"


def or_null(seed, expression):
    return f"if({number(seed, 25)} = 0, null, {expression})"


def words(seed, least, most):
    chosen = ", ".join(one_of(seed + at, WORDS) for at in range(most))
    return f"slice(array({chosen}), 1, {least} + {number(seed - 1, most - least + 1)})"


DRAWN = {
    "id": "id",
    "quantity": or_null(1, f"1 + {number(2, 50)}"),
    "price": or_null(3, f"{number(4, 1_000_000)} / 100"),
    "name": or_null(5, f"concat({one_of(6, FIRST_NAMES)}, ' ', {one_of(7, LAST_NAMES)})"),
    "status": one_of(8, "new paid shipped returned lost"),
    "placed": or_null(9, f"timestamp_seconds(1500000000 + {number(10, 250_000_000)})"),
    "note": or_null(11, f"array_join({words(20, 3, 12)}, ' ')"),
    "tags": or_null(12, words(40, 0, 6)),
    "scores": or_null(13, f"transform(sequence(0, {number(14, 8)}), i -> pmod(hash(id, i), 20))"),
}
DERIVED = {
    "amount": "cast(price as decimal(10, 2))",
    "day": "cast(placed as date)",
    "digits": "cast(id * 7919 as string)",
    "price_text": "cast(price as string)",
    "time_text": "cast(placed as string)",
    "email": "concat(replace(lower(name), ' ', '.'), id % 1000, '@example.org')",
    "url": "concat('https://shop', id % 9, '.example.org/orders/', id, '?status=', status, '&page=', quantity)",
    "document": "to_json(struct(id, name, struct(price, quantity) as item, tags))",
    "line": "concat_ws(',', id, status, nvl(price, 0), name)",
    "counts": "map('quantity', quantity, status, 1, 'week', int(id % 52))",
    "in_hex": "hex(name)",
    "in_base64": "base64(name)",
    "in_form": "url_encode(note)",
}
STOP_WORDS = ", ".join(map(repr, WORDS.split()[:20]))
SCHEMA = "id bigint, name string, item struct<price: double, quantity: int>, tags array<string>"

EXPRESSIONS = {
    # Logic and casts
    "case": "case when price < 100 then 'low' when price < 5000 then status else name end",
    "coalesce": "coalesce(name, note, status)",
    "in": "status in ('paid', 'lost', 'held')",
    "greatest": "greatest(price, quantity * 100, 50)",
    "least of strings": "least(name, status)",
    "comparison of structs": "struct(status, quantity) > struct('paid', 10)",
    "integer to string": "cast(id as string)",
    "double to string": "cast(price as string)",
    "timestamp to string": "cast(placed as string)",
    "interval to string": "cast(placed - timestamp'2020-01-01' as string)",
    "array to string": "cast(scores as string)",
    "binary to string": "cast(cast(name as binary) as string)",
    "string to integer": "cast(digits as bigint)",
    "string to double": "cast(price_text as double)",
    "string to decimal": "cast(price_text as decimal(10, 2))",
    "wide decimal and back": "cast(cast(price_text as decimal(38, 18)) as string)",
    "string to timestamp": "cast(time_text as timestamp)",
    "string to interval": "cast(right(time_text, 8) as interval hour to second)",
    "double to decimal": "cast(price / 7 as decimal(12, 4))",
    # Numbers
    "arithmetic": "price * quantity * (1 - 0.05D) + id % 7",
    "decimal arithmetic": "amount * quantity / 3",
    "round": "round(price / 7, 2)",
    "bround": "bround(amount, 1)",
    "floor": "floor(price)",
    "log": "log(price)",
    "pow": "pow(price, 1.5)",
    "sin": "sin(price)",
    "atan2": "atan2(price, quantity)",
    "width_bucket": "width_bucket(price, 0, 10000, 20)",
    "shiftleft": "shiftleft(id, 3) ^ bit_count(id)",
    "rand": "rand(1)",
    "randn": "abs(randn(1))",
    # Strings
    "length": "length(note)",
    "upper": "upper(name)",
    "initcap": "initcap(note)",
    "trim": "trim(note)",
    "lpad": "lpad(digits, 12, '0')",
    "substring": "substring(note, 5, 10)",
    "substring_index": "substring_index(email, '@', 1)",
    "split_part": "split_part(line, ',', 3)",
    "concat": "concat(name, ': ', status)",
    "concat_ws": "concat_ws('|', name, status, tags)",
    "replace": "replace(note, 'the', 'THE')",
    "translate": "translate(name, 'éöü', 'eou')",
    "overlay": "overlay(email, '***', 2, 5)",
    "reverse": "reverse(note)",
    "mask": "mask(email)",
    "instr": "instr(note, 'box')",
    "levenshtein": "levenshtein(name, 'Grace Garcia')",
    "soundex": "soundex(name)",
    "elt": "elt(quantity % 3 + 1, name, status, email)",
    "uuid": "length(uuid())",
    "randstr": "randstr(10, 1)",
    # Patterns
    "like": "note like '%box%damaged%'",
    "ilike": "name ilike '%garcia'",
    "rlike": r"note rlike '\\b(late|damaged|wrong)\\b'",
    "regexp_extract": r"regexp_extract(email, '(\\d+)@(\\w+)', 1)",
    "regexp_extract_all": "regexp_extract_all(note, '[a-z]{5,}', 0)",
    "regexp_replace": "regexp_replace(note, '[^a-z]+', '_')",
    "split": "split(note, ' ')",
    "split by a pattern": r"split(note, '\\s+')",
    "sentences": "sentences(note)",
    "parse_url host": "parse_url(url, 'HOST')",
    "parse_url query": "parse_url(url, 'QUERY', 'status')",
    # Formats and encodings
    "format_string": "format_string('%s: %05d at %.2f', status, quantity, price)",
    "format_string %x %e": "format_string('%x %.3e', id, price)",
    "format_number": "format_number(price, 1)",
    "to_char": "to_char(amount, '$9,990.00')",
    "to_number": "to_number(price_text, '9999.99')",
    "conv": "conv(digits, 10, 36)",
    "bin": "bin(id)",
    "hex": "hex(id)",
    "unhex": "unhex(in_hex)",
    "base64": "base64(note)",
    "unbase64": "unbase64(in_base64)",
    "base32": "from_base32(to_base32(name))",
    "encode": "encode(name, 'UTF-16')",
    "decode": "decode(cast(name as binary), 'UTF-8')",
    "decode Latin-1": "decode(cast(name as binary), 'ISO-8859-1')",
    "url_encode": "url_encode(note)",
    "url_decode": "url_decode(in_form)",
    # Hashes
    "hash": "hash(id, name, price)",
    "xxhash64": "xxhash64(note, tags)",
    "hash of wide decimals": "hash(cast(amount as decimal(30, 4)))",
    "crc32": "crc32(email)",
    "md5": "md5(email)",
    "sha1": "sha1(email)",
    "sha2": "sha2(email, 256)",
    "sha2 512": "sha2(email, 512)",
    "hmac": "hmac('key', email)",
    # Dates and times
    "year": "year(day)",
    "hour": "hour(placed)",
    "weekofyear": "weekofyear(day)",
    "to_date": "to_date(placed)",
    "date_add": "date_add(day, quantity)",
    "add_months": "add_months(day, quantity)",
    "months_between": "months_between(placed, timestamp'2015-03-31 12:00:00')",
    "next_day": "next_day(day, 'Mon')",
    "date_trunc": "date_trunc('month', placed)",
    "date_format": "date_format(placed, 'EEE dd MMM yyyy HH:mm')",
    "to_timestamp": "to_timestamp(time_text, 'yyyy-MM-dd HH:mm:ss')",
    "from_unixtime": "from_unixtime(id * 1000)",
    "from_utc_timestamp": "from_utc_timestamp(placed, 'Europe/Paris')",
    "make_timestamp": "make_timestamp(2020, 1 + id % 12, 1 + id % 28, id % 24, quantity, 0)",
    "timestampdiff": "timestampdiff(hour, timestamp'2015-01-01', placed)",
    "plus an interval": "placed + interval 3 days",
    "make_interval": "placed + make_interval(0, quantity, 0, 1)",
    # Arrays and maps
    "array": "array(name, status, email)",
    "element_at": "try_element_at(tags, -1)",
    "array_contains": "array_contains(tags, 'gift')",
    "stop words": f"array_except(split(note, ' '), array({STOP_WORDS}))",
    "equal arrays": "tags = reverse(tags)",
    "array_max": "array_max(scores)",
    "array_join": "array_join(tags, ', ')",
    "array_append": "array_append(tags, status)",
    "array_distinct": "array_distinct(tags)",
    "array_intersect": "array_intersect(tags, array('late', 'wrong', 'gift'))",
    "array_union": "array_union(scores, array(quantity, 1))",
    "arrays_overlap": "arrays_overlap(scores, array(quantity, 1))",
    "sort_array": "sort_array(scores)",
    "sort_array of strings": "sort_array(tags)",
    "array_sort by a lambda": "array_sort(scores, (a, b) -> b - a)",
    "arrays_zip": "arrays_zip(tags, scores).tags",
    "flatten": "flatten(array(scores, scores))",
    "sequence": "sequence(1, quantity, 5)",
    "transform": "transform(scores, x -> x * quantity)",
    "filter": "filter(tags, x -> length(x) > 4)",
    "exists": "exists(scores, x -> x > quantity)",
    "aggregate": "aggregate(scores, 0, (total, x) -> total + x)",
    "zip_with": "zip_with(scores, reverse(scores), (x, y) -> x - y)",
    "map": "map('name', name, 'status', status)",
    "map lookup": "counts['week']",
    "constant map lookup": f"map_from_arrays(array({STOP_WORDS}), sequence(1, 20))[get(tags, 0)]",
    "map_concat": "map_concat(counts, map('one', 1))",
    "transform_values": "transform_values(counts, (key, value) -> value + 1)",
    "map_zip_with": "map_zip_with(counts, map('week', 1), (key, x, y) -> x + y)",
    "str_to_map": "str_to_map(substring_index(url, '?', -1), '&', '=')",
    # Documents
    "get_json_object": "get_json_object(document, '$.item.price')",
    "from_json": f"from_json(document, '{SCHEMA}')",
    "to_json": "to_json(struct(id, name, price, tags))",
    "from_csv": "from_csv(line, 'id bigint, status string, price double, name string')",
    "to_csv": "to_csv(struct(id, name, price))",
    # Spark takes tens of microseconds a row, so only one row in fifty has a document.
    "xpath": "xpath_string(if(id % 50 = 0, concat('<order><by>', name, '</by></order>'), null), 'order/by')",
}


def orders(spark, rows):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    drawn = spark.range(0, rows, 1, PARTITIONS).selectExpr(*[f"{sql} as {name}" for name, sql in DRAWN.items()]).cache()
    table = drawn.selectExpr("*", *[f"{sql} as {name}" for name, sql in DERIVED.items()]).cache()
    table.count()
    return table


def summary(table, expression):
    """One row that depends on every value. Doubles may differ in the last bit, so they aren't hashed."""
    values = table.selectExpr(f"{expression} as value")
    kind = values.schema[0].dataType.typeName()
    term = {"double": "value", "map": "hash(map_keys(value), map_values(value))"}.get(kind, "hash(value)")
    return values.selectExpr(f"sum({term})")


def measure(table, expression):
    times = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        ((total,),) = summary(table, expression).collect()
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "answer": f"{total:.8g}" if isinstance(total, float) else repr(total)}


def main(scale, *names):
    from pyspark.sql import SparkSession

    results = {}
    with SparkSession.builder.appName("functions").getOrCreate() as spark:
        table = orders(spark, max(round(ROWS * float(scale)), 100))
        for name in names or EXPRESSIONS:
            try:
                results[name] = measure(table, EXPRESSIONS[name])
            except Exception as error:
                results[name] = {"error": repr(error)[-1000:]}
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
