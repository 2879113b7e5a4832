"""From the options to a Dataset: read every input, and keep the samples that all of them have."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from emmareport.dataset import Dataset
from emmareport.inputs.cells import is_blank, says_no_value
from emmareport.inputs.feature_choice import choose_features
from emmareport.inputs.features import Column
from emmareport.inputs.files import describe_file
from emmareport.inputs.ids import Ids
from emmareport.inputs.kmer_vectors import read_kmer_table
from emmareport.inputs.notes import Notes
from emmareport.inputs.samples import Inputs, common_samples
from emmareport.inputs.sequences import Record, Sequences, clean_sequences, read_fasta
from emmareport.inputs.table import SEQUENCE_COLUMN, read_table
from emmareport.inputs.table_ids import Annotations, identify_rows, row_numbers
from emmareport.inputs.vector_files import Matrix, VectorFile, open_vectors
from emmareport.inputs.vectors import (
    Source,
    describe_vectors,
    match_by_hash,
    named_by_hash,
    read_vectors,
    refuse_zero_vectors,
    shown_name,
    without_annotations,
)
from emmareport.messages import InputError, count
from emmareport.options import Options

_NOTHING_TO_COMPARE = (
    'Give a FASTA file, a table with a "sequence" column, or vectors with -e NAME=PATH.'
)


def load_dataset(options: Options) -> Dataset:
    """Read and check every input. Raises InputError for anything wrong with them."""
    _check_options(options)
    notes = Notes()
    with ExitStack() as stack:
        fasta = read_fasta(options.sequences, notes) if options.sequences else None
        files = {path: open_vectors(path, stack, notes) for path in options.embeddings.values()}
        hub = _find_hub(fasta, files)
        annotations = _read_annotations(options, hub, notes)
        sequences = fasta or (_sequences_in(annotations, notes) if annotations else None)
        if sequences is None and not files:
            raise InputError(
                f'{options.annotations}: there is no "sequence" column. {_NOTHING_TO_COMPARE}'
            )
        sources = {
            path: _identify(path, file, annotations, sequences, hub, notes)
            for path, file in files.items()
        }
        dataset = _assemble(options, Inputs(annotations, sequences, sources), hub, notes)
    kmer_tables = {
        name: read_kmer_table(path, notes) for name, path in options.kmer_vectors.items()
    }
    if kmer_tables and sequences is None:
        raise InputError("--kmer-vectors needs sequences. Give a FASTA file too.")
    named = (options.sequences, options.annotations)
    return replace(
        dataset,
        kmer_tables=kmer_tables,
        notices=tuple(dict.fromkeys(notes.notices)),
        files=(
            *(describe_file(path) for path in named if path),
            *dataset.files,
            *map(describe_file, options.kmer_vectors.values()),
        ),
    )


def _label_columns(options: Options) -> list[str]:
    group = [] if options.group_by is None else [options.group_by]
    return [*options.feature, *options.numeric, *options.categorical, *options.multi, *group]


def _check_options(options: Options) -> None:
    if not (options.sequences or options.annotations or options.embeddings):
        raise InputError(f"There is nothing to compare. {_NOTHING_TO_COMPARE}")
    columns = _label_columns(options) + ([options.id_column] if options.id_column else [])
    if columns and not options.annotations:
        raise InputError(
            f'The options name a column, "{columns[0]}", but no table. Give it with --annotations.'
        )
    table, vectors = options.annotations, [path.resolve() for path in options.embeddings.values()]
    if table and table.resolve() in vectors and not options.feature:
        raise InputError(
            f"{table} holds both annotations and vectors. Name the annotations with --feature."
        )


def _find_hub(fasta: Sequences | None, files: dict[Path, VectorFile]) -> Ids | None:
    """The first input besides the table that names its samples."""
    if fasta:
        return Ids(fasta.path, fasta.order)
    named = (Ids(path, f.ids) for path, f in files.items() if f.ids and not named_by_hash(f))
    return next(named, None)


def _read_annotations(options: Options, hub: Ids | None, notes: Notes) -> Annotations | None:
    if options.annotations is None:
        return None
    labels = _label_columns(options)
    wanted = [*labels, options.id_column] if options.id_column else labels
    table = read_table(options.annotations, hub, wanted, notes)
    return identify_rows(table, options.id_column, hub, labels, notes)


def _sequences_in(annotations: Annotations, notes: Notes) -> Sequences | None:
    table = annotations.table
    if (column := table.find(SEQUENCE_COLUMN)) is None:
        return None
    cells = ["" if is_blank(c) or says_no_value(c) else c for c in table.columns[column]]
    records = (Record(name, table.lines[row], cells[row]) for name, row in annotations.rows.items())
    return clean_sequences(table.path, records, notes)


def _identify(
    path: Path,
    file: VectorFile,
    annotations: Annotations | None,
    sequences: Sequences | None,
    hub: Ids | None,
    notes: Notes,
) -> Source:
    """Give the file's rows their IDs. A bare matrix borrows them from another input."""
    if not isinstance(file, Matrix) or file.ids is not None:
        ids = file.ids or []
        nameless = [f"number {row + 1}" for row, name in enumerate(ids) if not name]
        notes.tally(
            "rows_without_id", f"{shown_name(path)}: left out", nameless, "vector", "with no ID"
        )
        source = Source.of(path, file, ids)
        if sequences and named_by_hash(file):
            return match_by_hash(source, sequences.by_id, notes)
        return source
    if annotations:
        guide, order, noun = annotations.table.path, annotations.order, "row"
    elif sequences:
        guide, order, noun = sequences.path, sequences.order, "record"
    elif hub:
        raise InputError(
            f"{path}: the matrix has no IDs to match with {hub.path}. Give a table in the matrix's "
            'row order with --annotations, or save it as .npz with "ids" and "embeddings".'
        )
    else:
        guide, order, noun = None, row_numbers(file.shape[0]), "row"
    if file.shape[0] != len(order):
        raise InputError(
            f"{path}: the matrix has {count(file.shape[0], 'row')}, but {guide} has "
            f"{count(len(order), noun)}. A matrix without IDs needs one row for each, in the same "
            'order; or save it as .npz with "ids" and "embeddings".'
        )
    how = f"are taken to follow those of {guide.name}" if guide else "are numbered from 1"
    notes.say("row_order", f"{shown_name(path)} has no IDs, so its rows {how}.")
    return Source.of(path, file, order)


def _assemble(options: Options, inputs: Inputs, hub: Ids | None, notes: Notes) -> Dataset:
    samples = common_samples(inputs, hub, notes)
    dataset = Dataset(samples.ids, samples.sequences)
    if inputs.annotations:
        dataset = _annotate(dataset, inputs.annotations, options, notes)

    lengths = list(map(len, dataset.sequences)) if dataset.sequences else None
    scored = [feature.name for feature in dataset.features]
    scored += [options.group_by] if options.group_by else []
    by_path, checksums = {}, []
    for path, source in inputs.sources.items():
        names = samples.vector_ids[path]
        whole = read_vectors(source, names, notes, lengths)
        by_path[path] = without_annotations(source, whole, scored, notes)
        if options.metric == "cosine" or options.scale == "unit":
            refuse_zero_vectors(path, names, by_path[path])
        checksums.append(describe_vectors(path, names, by_path[path]))
    vectors = {name: by_path[path] for name, path in options.embeddings.items()}
    return replace(dataset, vectors=vectors, files=tuple(checksums))


def _annotate(
    dataset: Dataset, annotations: Annotations, options: Options, notes: Notes
) -> Dataset:
    ids = dataset.ids
    table = annotations.table.take([annotations.rows[name] for name in ids])
    groups = None
    if options.group_by is not None:
        groups = Column(table, table.require(options.group_by, "--group-by"), ids).groups(notes)
    features, residue_features = choose_features(
        table, annotations.id_column, ids, dataset.sequences, options, notes
    )
    return replace(dataset, features=features, residue_features=residue_features, groups=groups)
