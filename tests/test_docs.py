"""The manual's examples run, its links lead somewhere, and its generated files are up to date."""

import re
import runpy
import subprocess
import sys

import pytest
from launching import FIRESTEEL, ROOT, Sandbox

PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {page.name: code for page in PAGES if (code := re.findall(r"```python\n(.*?)```", page.read_text(), re.S))}
GENERATED = runpy.run_path(ROOT / "docs/generate.py")["FILES"]
# What a page's examples take for granted.
GIVEN = {
    "architecture.md": "from operator import add; sc = spark.sparkContext",
    "files.md": "sc = spark.sparkContext",
    "graphs.md": "pages = spark.sql('select id, id % 2 as site from range(4)');"
    "links = spark.sql('select id as src, (id + 1) % 4 as dst from range(4)')",
    "ml.md": "from pyspark.ml.linalg import Vectors;"
    "train = test = spark.createDataFrame([(n % 2, Vectors.dense(n % 2, n)) for n in range(9)], ['label', 'features'])",
    "streams.md": "from pyspark.sql import functions as F",
    "sql.md": "from datetime import date; frame = spark.sql(\"select 'Oslo' city, 12.5 fare, date'2024-05-01' day\");"
    "frame.createTempView('trips')",
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(tmp_path, page):
    box = Sandbox(tmp_path)
    for name in ("books", "logs/2026-01-05.txt", "extra/today.txt"):
        (tmp_path / "incoming").mkdir(exist_ok=True)
        box.write("to be or not to be\nERROR 1\n", name)
    if "trips.csv" in str(EXAMPLES[page]):
        subprocess.run(
            [sys.executable, ROOT / "examples/make_sample.py", "trips", tmp_path / "trips.csv", "99"], check=True
        )
    session = "from pyspark.sql import SparkSession; spark = SparkSession.builder.getOrCreate()"
    program = box.write("\n".join([*([session, GIVEN[page]] if page in GIVEN else []), *EXAMPLES[page]]))
    done = box.run(*FIRESTEEL, "submit", "-n", "0", program, "books")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_file_is_up_to_date(name):
    assert (ROOT / "docs" / name).read_text() == GENERATED[name](), "run `make docs`"
