"""Write the seeded input of every program in programs/. Scale 1 is about 2.5 GB."""

import argparse
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ROWS_AT_ONCE = 200_000
NEW_YEAR = 1_704_067_200  # 2024-01-01, in seconds
DAY = 86_400
COMMON = ["the", "of", "and", "to", "a", "in", "is", "that", "it", "was", "for", "on", "with", "as", "by", "at", "from"]
ALPHABETS = (
    "абвгдежзиклмнопрстуфхыэюя",
    "αβγδεζηθικλμνξοπρστυφχω",
    "aeioulnrstéèàçñüößå",
    "的一是不了人我在有他这中大来上国个到说们",
)
COUNTRIES = ["Brazil", "Chile", "France", "Germany", "India", "Italy", "Japan", "Kenya", "Norway", "Poland", "Spain"]
CATEGORIES = ["books", "clothing", "electronics", "garden", "grocery", "health", "music", "office", "sports", "toys"]
GENRES = ["Action", "Comedy", "Crime", "Documentary", "Drama", "Horror", "Musical", "Romance", "Sci-Fi", "Western"]


def text(values):
    return values if isinstance(values, str) else pc.cast(values, pa.string())


def glue(*pieces, between=""):
    return pc.binary_join_element_wise(*map(text, pieces), between)


def padded(numbers, width):
    return pc.utf8_lpad(text(numbers), width, "0")


def dates(seconds, pattern):
    """Format each day once, as strftime is slow."""
    days = np.datetime64(NEW_YEAR, "s") + np.arange(366) * np.timedelta64(DAY, "s")
    return pc.strftime(pa.array(days), pattern).take(seconds // DAY)


def clock(seconds):
    return glue(*(padded(part, 2) for part in (seconds // 3600 % 24, seconds // 60 % 60, seconds % 60)), between=":")


def vocabulary(letters, size):
    random = np.random.default_rng(size)
    spelled = "".join(random.choice(list(letters), size * 9))
    return [spelled[9 * index :][:length] for index, length in enumerate(random.integers(2, 9, size))]


class Data:
    """Each public method returns `n` lines of one file, starting at line `first`."""

    def __init__(self, scale):
        self.scale = scale
        self.random = np.random.default_rng(2024)
        self.english = pa.array(COMMON + vocabulary("eeeettaaooiinnsshrrdlcumwfgypbvk", 50_000))
        foreign = zip(*(vocabulary(letters, 10_000) for letters in ALPHABETS), strict=True)
        self.foreign = pa.array([word for words in foreign for word in words])

    def scaled(self, count):
        return max(round(count * self.scale), 50)

    def uniform(self, n, high, low=0):
        return self.random.integers(low, high, n)

    def skewed(self, n, high):
        """Numbers below `high`, by Zipf's law."""
        return np.exp(self.random.random(n) * np.log(high + 1)).astype(np.int64) - 1

    def pick(self, n, choices):
        return pa.array(choices).take(self.uniform(n, len(choices)))

    def spoil(self, values, share, others):
        return pc.if_else(self.random.random(len(values)) < share, others, text(values))

    def lists(self, n, shortest, longest, draw, between):
        offsets = np.concatenate([[0], self.uniform(n, longest + 1, shortest).cumsum()])
        return pc.binary_join(pa.ListArray.from_arrays(offsets, text(draw(offsets[-1]))), between)

    def prose(self, n, shortest, longest, words):
        def draw(count):
            drawn = words.take(self.skewed(count, len(words)))
            return glue(drawn, self.pick(count, [""] * 30 + [",", ",", ".", "!"]))

        return pc.utf8_capitalize(self.lists(n, shortest, longest, draw, " "))

    def price(self, n, high):
        return glue(self.uniform(n, high, 1), ".", padded(self.uniform(n, 100), 2))

    def books(self, first, n):
        return self.prose(n, 0, 20, self.english)

    def abstracts(self, first, n):
        return glue("doc", np.arange(first, first + n), "\t", self.prose(n, 10, 40, self.english))

    def world(self, first, n):
        return self.prose(n, 2, 16, self.foreign)

    def sales(self, first, n):
        day = dates(self.uniform(n, 366 * DAY), "%Y-%m-%d")
        customer, product = self.uniform(n, self.scaled(500_000)), glue("P", self.skewed(n, 5000))
        amounts = self.uniform(n, 10, 1), self.price(n, 300)
        return glue(np.arange(first, first + n), day, customer, product, self.pick(n, COUNTRIES), *amounts, between=",")

    def trips(self, first, n):
        seconds, miles = self.uniform(n, 366 * DAY), self.uniform(n, 2000) / 100
        riders, zones = self.spoil(self.uniform(n, 7, 1), 0.01, ""), (self.skewed(n, 260), self.skewed(n, 260))
        when = glue(dates(seconds, "%Y-%m-%d "), clock(seconds))
        return glue(self.pick(n, ["CMT", "VTS"]), when, riders, miles, *zones, self.price(n, 90), between=",")

    def products(self, first, n):
        return glue("P", np.arange(first, first + n), ",", self.pick(n, CATEGORIES), ",", self.price(n, 80))

    def customers(self, first, n):
        name = pc.utf8_capitalize(self.english.take(self.uniform(n, len(self.english))))
        segment = self.pick(n, ["consumer", "consumer", "business", "public"])
        return glue(np.arange(first, first + n), name, self.uniform(n, 90, 18), segment, between=",")

    def ratings(self, first, n):
        user, movie = self.uniform(n, self.scaled(300_000)), self.skewed(n, 4000)
        stars = np.minimum(self.uniform(n, 5, 1) + (movie % 3 == 0), 5)
        return glue(user, movie, stars, NEW_YEAR + self.uniform(n, 366 * DAY), between="::")

    def movies(self, first, n):
        title = glue(self.prose(n, 1, 4, self.english), " (", self.uniform(n, 2024, 1950), ")")
        genres = self.lists(n, 1, 3, lambda count: self.pick(count, GENRES), "|")
        return glue(np.arange(first, first + n), title, genres, between="::")

    def access(self, first, n):
        visitor, when = self.skewed(n, 60_000), self.uniform(n, 30 * DAY)
        host = glue("10", visitor % 7, visitor // 256, visitor % 256, between=".")
        stamp = glue(" - - [", dates(when, "%d/%b/%Y:"), clock(when), ' +0000] "')
        path = glue(self.pick(n, ["/img/", "/docs/", "/api/v1/", "/"]), self.english.take(self.skewed(n, 3000)))
        request = glue(self.pick(n, ["GET"] * 6 + ["POST", "HEAD"]), path, 'HTTP/1.1"', between=" ")
        status, size = self.pick(n, [200] * 12 + [301, 304, 404, 500]), self.spoil(self.skewed(n, 900_000), 0.05, "-")
        return self.spoil(glue(host, stamp, request, " ", status, " ", size), 0.001, "connection reset by peer")

    def events(self, first, n):
        kind = self.pick(n, ["view"] * 5 + ["search", "cart", "purchase"])
        user = glue('{"id": ', self.skewed(n, 200_000), ', "os": "', self.pick(n, ["ios", "android", "web"]), '"}')
        tags = self.lists(n, 0, 3, lambda count: glue('"', self.pick(count, CATEGORIES), '"'), ", ")
        latency = self.spoil(glue(', "ms": ', self.skewed(n, 5000)), 0.1, "")
        return glue('{"type": "', kind, '", "user": ', user, ', "tags": [', tags, "]", latency, "}")

    def clicks(self, first, n):
        user = self.uniform(n, self.scaled(200_000))
        when = NEW_YEAR + user % 300 * DAY + self.uniform(n, DAY // 2)
        page = self.pick(n, ["home", "home", "search", "item", "item", "cart", "checkout", "help"])
        return glue(glue("u", user), when, page, between="\t")

    def sensors(self, first, n):
        degrees = self.spoil(self.uniform(n, 450, -200) / 10, 0.03, self.pick(n, ["", "N/A", "err", "-9999"]))
        humidity = self.spoil(self.uniform(n, 101), 0.02, self.pick(n, ["", " 55 ", "?"]))
        station = glue(self.pick(n, ["ST", "ST", "st", " ST"]), self.uniform(n, 400))
        return self.spoil(glue(station, self.uniform(n, 24), degrees, humidity, between=";"), 0.01, station)

    def reads(self, first, n):
        bases = np.frombuffer(b"ACGT" * 60 + b"N", np.uint8)[self.uniform(n * 80, 241)]
        return glue(">read", np.arange(first, first + n), "\n", pa.array(bases.view("S80")))

    def baskets(self, first, n):
        return self.lists(n, 1, 9, lambda count: self.english.take(self.skewed(count, 400) + 20), ",")

    def links(self, first, n):
        pages = self.scaled(150_000)
        return glue(self.uniform(n, pages), "\t", self.skewed(n, pages))

    def friends(self, first, n):
        """A person's friends are near by in number, so that friends share friends."""
        people = np.arange(first, first + n)
        others = (glue(",", people + 1 + 3 * step + self.uniform(n, 3)) for step in range(1, 14))
        return glue(people, "\t", people + 1, *(self.spoil(other, 0.25, "") for other in others))

    def contacts(self, first, n):
        """Edges inside groups of sixteen, so that labels settle in a few rounds."""
        person = self.uniform(n, self.scaled(250_000))
        return glue(person, " ", person // 16 * 16 + self.uniform(n, 16))

    def points(self, first, n):
        centres = np.random.default_rng(1).uniform(-10, 10, (6, 4))
        return glue(*(centres[self.uniform(n, 6)] + self.random.normal(size=(n, 4))).round(3).T, between=" ")

    def labelled(self, first, n):
        features = self.random.normal(size=(n, 6)).round(3)
        label = features @ [1.5, -2, 0.5, 0, 1, -0.7] + self.random.normal(size=n) > 0
        return glue(label.astype(int), *features.T, between=",")


# File name: lines at scale 1. The Data method of the same stem writes it.
GROWING = {
    "books.txt": 3_000_000,
    "abstracts.tsv": 300_000,
    "world.txt": 2_000_000,
    "sales.csv": 9_000_000,
    "customers.csv": 500_000,
    "ratings.dat": 6_000_000,
    "access.log": 4_000_000,
    "events.jsonl": 4_000_000,
    "clicks.tsv": 6_000_000,
    "sensors.txt": 12_000_000,
    "reads.fasta": 500_000,
    "baskets.txt": 2_500_000,
    "links.tsv": 1_500_000,
    "friends.tsv": 150_000,
    "contacts.txt": 400_000,
    "points.txt": 600_000,
    "labelled.csv": 600_000,
    "trips.csv": 8_000_000,
}
FIXED = {"products.csv": 5000, "movies.dat": 4000}
HEADERS = {
    "trips.csv": "vendor,picked_up,riders,miles,origin,destination,fare\n",
    "sales.csv": "order_id,date,customer_id,product_id,country,quantity,unit_price\n",
    "links.tsv": "# Directed graph\n# FromNodeId\tToNodeId\n",
}


def generate(folder, scale):
    folder.mkdir(parents=True, exist_ok=True)
    data = Data(scale)
    for name, count in ({name: data.scaled(count) for name, count in GROWING.items()} | FIXED).items():
        with open(folder / name, "wb") as file:
            file.write(HEADERS.get(name, "").encode())
            for first in range(0, count, ROWS_AT_ONCE):
                lines = glue(getattr(data, Path(name).stem)(first, min(ROWS_AT_ONCE, count - first)), "\n")
                file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
    simulations = {"paths": data.scaled(2_000_000), "numbers": data.scaled(4_000_000)}
    (folder / "params.json").write_text(json.dumps(simulations))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    generate(arguments.folder, arguments.scale)
