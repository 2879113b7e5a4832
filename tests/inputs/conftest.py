import pytest

from emmareport.inputs.load import load_dataset
from emmareport.options import Options
from tests.inputs.examples import ROWS, delimited, fasta


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Load the clean data, with parts replaced by text, bytes or rows, or removed by None."""
    clean_fasta = fasta()

    def write_and_load(sequences=clean_fasta, table=ROWS, vectors=None, **options):
        folder = tmp_path_factory.mktemp("inputs")

        def write(name, content):
            if isinstance(content, list):
                content = delimited(content)
            if not isinstance(content, str | bytes):
                return content
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
            return folder / name

        if vectors is not None:
            options["embeddings"] = {"x": write("vectors", vectors)}
        if "kmers" in options:
            options["kmer_vectors"] = {"x": write("kmers", options.pop("kmers"))}
        files = {"sequences": write("s.fasta", sequences), "annotations": write("t.csv", table)}
        dataset = load_dataset(Options(**files, **options))
        assert not any(str(folder.parent) in notice.text for notice in dataset.notices)
        return dataset

    return write_and_load
