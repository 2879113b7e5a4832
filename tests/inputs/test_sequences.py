import gzip
import hashlib
import io
import os

import pytest
from Bio import SeqIO

from emmareport.dataset import InputFile
from emmareport.messages import InputError
from tests.conftest import ROOT
from tests.inputs.examples import IDS, LABELS, SEQUENCES, assert_clean, columns, fasta, notice

DNA = "ATGGCGTTAGCCGATTACAGGCATTGANNCGT"


def test_sample_data_reads_as_biopython_reads_it(load):
    path = ROOT / "sample_data" / "globins.fasta"
    dataset = load(path, ROOT / "sample_data" / "globins.csv")
    expected = {r.id: str(r.seq) for r in SeqIO.parse(io.StringIO(path.read_text()), "fasta")}
    assert dict(zip(dataset.ids, dataset.sequences, strict=True)) == expected
    assert [feature.name for feature in dataset.features] == ["chain", "lineage"]
    assert dataset.files[0] == InputFile(path.name, hashlib.sha256(path.read_bytes()).hexdigest())
    assert dataset.notices == ()


def test_typed_fasta_gives_the_clean_result_with_notices(load):
    typed = [f"  1 {s[:9].lower()}--.\n; remark\n 10 {s[9:20]} {s[20:]}*\n" for s in SEQUENCES]
    text = "\n# made by hand\n" + fasta([f" {name} a > b" for name in IDS], typed)
    dataset = load(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    assert_clean(dataset)
    assert list(notice(dataset, "gaps_removed").names) == IDS
    assert list(notice(dataset, "lower_case").names) == IDS


def test_rare_letters_stay_and_inner_stops_become_unknown(load):
    dataset = load(fasta(sequences=["MJUZOBX", "MK*L?V*", *SEQUENCES[2:]]))
    assert dataset.sequences[:2] == ("MJUZOBX", "MKXLXV")
    assert notice(dataset, "unknown_residues").names == (IDS[1],)


def test_empty_and_nucleotide_records_are_left_out_by_name(load):
    silk = "GAGAGAGAAGAGAGAGGAGAGAGAGA"
    odd = ["*", "", DNA, DNA.replace("T", "U").lower(), "GATC", silk]
    dataset = load(fasta(sequences=[*odd, *SEQUENCES[6:]]))
    assert list(dataset.ids) == IDS[4:]
    assert dataset.sequences[:2] == ("GATC", silk)
    assert list(notice(dataset, "empty_sequences").names) == IDS[:2]
    assert list(notice(dataset, "nucleotides").names) == IDS[2:4]


def test_a_repeated_record_is_kept_once(load):
    dataset = load(fasta() + fasta(IDS[:1], SEQUENCES[:1]))
    assert_clean(dataset)
    assert notice(dataset, "repeated_records").names == (IDS[0],)


def test_identical_sequences_are_kept_and_conflicts_named(load):
    sequences = [SEQUENCES[i] for i in (0, 0, 2, 3, 4, 2, *range(6, 24))]
    dataset = load(fasta(sequences=sequences))
    assert list(dataset.sequences) == sequences
    assert list(notice(dataset, "conflicting_labels").names) == IDS[:2]


def test_sequences_come_from_the_table_without_a_fasta(load):
    rows = columns(family=LABELS, Sequence=SEQUENCES)
    rows[0][0] = "Entry"
    assert_clean(load(None, rows))
    rows[1][2] = "NA"
    assert notice(load(None, rows), "empty_sequences").names == (IDS[0],)
    with_fasta = load(table=rows)
    assert_clean(with_fasta)
    assert notice(with_fasta, "columns_left_out").names == ("Sequence",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (fasta() + ">P10000\nMKV\n", r'"P10000".*lines 1 and 49'),
        (fasta(sequences=[DNA] * 24), "nucleotides"),
        (fasta(sequences=["GATTACA"] * 24), "nucleotides"),
        (fasta().replace(">P10001", "P10001"), "line 3: '1' .*not an amino acid"),
        (fasta().replace("\n>P10001", ">P10001"), "line 2: '>'"),
        (fasta(sequences=["MKß", *SEQUENCES[1:]]), "line 2: 'ß'"),
        ("\nid,family\n", "line 2: expected a FASTA header"),
        (">\nMKV\n", "line 1: the header has no ID"),
        ("", "no sequences"),
        (gzip.compress(fasta().encode())[:-30], "damaged"),
        (b"\0\1\2\3", "not a text file"),
        (fasta(IDS[:3], ["MKV", "MLV", ""]), "only 2 usable samples.*no residues: P10002"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_fasta_is_refused_with_its_place(load, content, message):
    with pytest.raises(InputError, match=rf"s\.fasta.*{message}"):
        load(content, None)


def test_paths_that_are_not_files_are_refused(load, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in (("absent", "no such file"), ("", "a folder"), ("pipe", "a pipe")):
        for role in ("sequences", "table"):
            with pytest.raises(InputError, match=message):
                load(**{role: tmp_path / name})


def test_something_to_compare_is_needed(load):
    with pytest.raises(InputError, match="nothing to compare"):
        load(None, None)
    with pytest.raises(InputError, match='no "sequence" column'):
        load(None)
    with pytest.raises(InputError, match="but no table"):
        load(table=None, feature=("family",))
