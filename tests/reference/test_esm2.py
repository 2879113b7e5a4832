"""Real ESM2 weights against vectors made by plain transformers, one protein at a time."""

import numpy as np
import pytest
import transformers
from Bio import SeqIO

from emmareport.embedding.catalog import MODELS
from tests.embedding.checkpoints import Tiny, relative_error
from tests.embedding.runs import embed

pytestmark = pytest.mark.reference


def read(path):
    return {record.id: str(record.seq) for record in SeqIO.parse(path, "fasta")}


@pytest.fixture(scope="module")
def pla2g2(shared):
    by_id = read(shared / "data/pla2g2/sequences.fasta")
    with np.load(shared / "data/pla2g2/esm2-8m.npz") as expected:
        return [by_id[name] for name in expected["ids"]], expected["embeddings"]


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:1], np.s_[::64]], ids=["all", "alone", "few"])
def test_esm2_8m_in_any_batch(part, pla2g2, tmp_path):
    sequences, expected = pla2g2
    vectors = embed("esm2-8m", sequences[part], tmp_path).spaces[0].vectors
    assert relative_error(vectors, expected[part]) < 1e-4


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.run_for_real])
def test_real_weights_on_longer_proteins(name, shared, tmp_path):
    deeploc = read(shared / "data/deeploc/sequences.fasta").values()
    sequences = [next(s for s in deeploc if len(s) > n)[:n] for n in (50, 250, 480)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS[name].hub_id)
    model = transformers.EsmModel.from_pretrained(MODELS[name].hub_id, add_pooling_layer=False)
    plain = Tiny(tmp_path, model.eval(), lambda sequence: tokenizer(sequence).input_ids, 1)
    vectors = embed(name, sequences, tmp_path).spaces[0].vectors
    assert relative_error(vectors, np.array([plain.vector(s) for s in sequences])) < 1e-4
