"""TPC-H's tables and queries, for tests and benchmarks. Results are not comparable with published TPC-H results."""

import subprocess
import sysconfig
from pathlib import Path

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]


def queries() -> dict[int, str]:
    """By number, in SQL that both Spark and DuckDB take."""
    return dict(enumerate(Path(__file__).with_name("queries.sql").read_text().split(";")[:-1], 1))


def generate(directory: Path, scale: float) -> None:
    """Writes a Parquet file for each table."""
    program = Path(sysconfig.get_path("scripts"), "tpchgen-cli")
    subprocess.run([program, "parquet", f"--scale-factor={scale}", f"--output-dir={directory}"], check=True)
