import pytest

from firesteel.columns import Stream, from_list


@pytest.fixture(scope="session")
def read():
    """Every record of a source, in order."""

    def read(source):
        batches = [batch for index in range(source.partitions) for batch in source.read(index)]
        assert all(batches)
        return [record for batch in batches for record in batch.to_list()]

    return read


@pytest.fixture(scope="session")
def save():
    """Drives an output as the engine does, with a list of records for each partition."""

    def save(output, partitions, as_rows=False):
        output.begin()
        try:
            streams = [Stream.of_rows(rows) if as_rows else Stream.of_batches([from_list(rows)]) for rows in partitions]
            output.commit([output.write(index, stream) for index, stream in enumerate(streams)])
        except BaseException:
            output.abort()
            raise

    return save
