"""Which columns become features, and of what kind."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Literal

from emmareport.dataset import Feature, ResidueFeature
from emmareport.inputs.cells import is_number
from emmareport.inputs.features import Column, split_labels
from emmareport.inputs.notes import Notes
from emmareport.inputs.table import SEQUENCE_COLUMN, Table
from emmareport.messages import InputError, count, shorten
from emmareport.options import Options

MAX_FEATURES = 8
_MAX_NUMERIC_CLASSES = 12

Kind = Literal["numeric", "categorical", "multi"]


def choose_features(
    table: Table,
    id_column: str | None,
    ids: Sequence[str],
    sequences: Sequence[str] | None,
    options: Options,
    notes: Notes,
) -> tuple[tuple[Feature, ...], tuple[ResidueFeature, ...]]:
    """The features of a table whose rows follow `ids`."""
    kinds = _declared_kinds(table, options)
    columns = {name: Column(table, name, ids) for name in table.columns}
    asked = [table.require(name, "--feature") for name in options.feature]
    chosen = list(dict.fromkeys([*asked, *kinds]))
    if not asked:
        candidates = [c for name, c in columns.items() if name != id_column or name in kinds]
        chosen = _by_default(candidates, chosen, sequences, options, notes)

    features, residue_features = [], []
    for column in (columns[name] for name in chosen):
        if column.name not in kinds and sequences and _is_per_residue(column, sequences):
            residue_features.append(_residue_feature(column, sequences, options))
            continue
        feature = _feature(column, kinds.get(column.name), notes)
        if not feature.classes:
            raise InputError(
                f'{table.path}: column "{column.name}" has no label for any of the samples. '
                "Fill it in, or choose another."
            )
        features.append(feature)
        if sequences:
            _note_conflicts(feature, ids, sequences, notes)
    for name in asked or columns:
        if name not in kinds and name != id_column:
            _hint_at_multi(columns[name], notes)
    return tuple(features), tuple(residue_features)


def _declared_kinds(table: Table, options: Options) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    declared: dict[Kind, tuple[str, ...]] = {
        "numeric": options.numeric,
        "categorical": options.categorical,
        "multi": options.multi,
    }
    for kind, names in declared.items():
        for name in names:
            column = table.require(name, f"--{kind}")
            if kinds.setdefault(column, kind) != kind:
                raise InputError(
                    f'Column "{column}" is both --{kinds[column]} and --{kind}. Choose one.'
                )
    return kinds


def _feature(column: Column, kind: Kind | None, notes: Notes) -> Feature:
    if kind == "multi":
        return column.multi(notes)
    if kind is None and _has_many_whole_numbers(column):
        raise InputError(
            f'{column.table.path}: column "{column.name}" has many whole numbers, which could be '
            f'measurements or codes. Say which with --numeric "{column.name}" or '
            f'--categorical "{column.name}".'
        )
    if kind == "numeric" or (kind is None and (_has_many_numbers(column) or _stray_word(column))):
        return column.numeric(notes)
    return column.categorical(notes, as_typed=kind == "categorical")


def _has_many_numbers(column: Column) -> bool:
    numbers = column.numbers
    return numbers is not None and len(set(numbers.values.values())) > _MAX_NUMERIC_CLASSES


def _has_many_whole_numbers(column: Column) -> bool:
    values = column.numbers.values.values() if column.numbers else ()
    return _has_many_numbers(column) and all(value.is_integer() for value in values)


def _stray_word(column: Column) -> str | None:
    """A cell such as "<5", in what is otherwise a column of many numbers."""
    if column.numbers or len(column.values) <= _MAX_NUMERIC_CLASSES:
        return None
    words = [text for text in column.values if not is_number(text)]
    numbers = len(column.values) - len(words)
    return min(words) if words and numbers > max(_MAX_NUMERIC_CLASSES, 4 * len(words)) else None


def _by_default(
    columns: list[Column],
    declared: list[str],
    sequences: Sequence[str] | None,
    options: Options,
    notes: Notes,
) -> list[str]:
    reasons: dict[str, str] = {}
    usable, per_residue = [], []
    for column in columns:
        name, table = column.name, column.table
        if name in declared:
            continue
        if name == table.find(SEQUENCE_COLUMN):
            if options.sequences:
                reasons[name] = "the sequences come from the FASTA file"
        elif options.group_by and name == table.find(options.group_by):
            reasons[name] = "it gives the families"
        elif sequences and _is_per_residue(column, sequences):
            if options.probe == "lstm":
                per_residue.append(name)
            else:
                reasons[name] = "a label per residue, which needs --probe lstm"
        elif reason := _why_unusable(column):
            reasons[name] = reason
        else:
            usable.append(column)
    usable.sort(key=lambda column: column.labels.count(""))
    room = max(0, MAX_FEATURES - len(declared))
    reasons |= {column.name: "beyond the eight best-filled columns" for column in usable[room:]}
    if left_out := [column.name for column in columns if column.name in reasons]:
        by_reason = defaultdict(list)
        for name in left_out:
            by_reason[reasons[name]].append(shorten(name, 60))
        listed = "; ".join(f"{', '.join(names)} ({why})" for why, names in by_reason.items())
        notes.say(
            "columns_left_out",
            f"{columns[0].table.path.name}: did not use {count(len(left_out), 'column')} as "
            f"features: {listed}.",
            left_out,
        )
    chosen = {*declared, *per_residue, *(column.name for column in usable[:room])}
    return [column.name for column in columns if column.name in chosen]


def _why_unusable(column: Column) -> str | None:
    if column.numbers and column.numbers.ambiguous and _has_many_numbers(column):
        return f'the mark in "{column.numbers.ambiguous}" could be for decimals or for thousands'
    if _has_many_whole_numbers(column):
        return "many whole numbers, which need --numeric or --categorical"
    if _has_many_numbers(column):
        return None
    if word := _stray_word(column):
        return f'numbers mixed with text such as "{shorten(word, 30)}"'
    sizes = Counter(label for label in column.labels if label)
    if len(sizes) < 2:
        return "constant" if sizes else "empty"
    length = median(len(label) for label in sizes)
    if length > 150 or (length > 50 and median(len(label.split()) for label in sizes) >= 8):
        return "free text"
    if 2 * list(sizes.values()).count(1) > sizes.total():
        return "nearly unique"
    return None


def _is_per_residue(column: Column, sequences: Sequence[str]) -> bool:
    pairs = [(c, s) for c, s in zip(column.cells, sequences, strict=True) if c in column.values]
    fitting = {cell for cell, sequence in pairs if len(cell) == len(sequence)}
    if 2 * sum(len(cell) == len(sequence) for cell, sequence in pairs) <= len(pairs):
        return False
    # "positive" and "negative" are as long as a set of 8-mers, by chance.
    lengths = set(map(len, fitting))
    return len(fitting) > _MAX_NUMERIC_CLASSES or len(lengths) > 2 or max(lengths) >= 20


def _residue_feature(column: Column, sequences: Sequence[str], options: Options) -> ResidueFeature:
    if options.probe != "lstm":
        raise InputError(
            f'{column.table.path}: column "{column.name}" has a label for each residue, which only '
            "the LSTM can use. Add --probe lstm, or choose another feature."
        )
    labels = tuple(cell if cell in column.values else None for cell in column.cells)
    for name, label, sequence in zip(column.ids, labels, sequences, strict=True):
        if label and len(label) != len(sequence):
            raise InputError(
                f'{column.place(label)}: "{shorten(name)}" has {count(len(label), "label")} for '
                f"{count(len(sequence), 'residue')}. Give one for each residue, or empty the cell."
            )
    return ResidueFeature(column.name, labels)


def _hint_at_multi(column: Column, notes: Notes) -> None:
    several = [cell for cell in column.cells if ";" in cell and len(split_labels(cell)) > 1]
    # Unlike the clauses of free text, labels recur.
    uses = Counter(part for cell in column.cells for part in split_labels(cell)) if several else {}
    if any(uses[part] > 1 for cell in several for part in split_labels(cell)):
        notes.say(
            "looks_multi",
            f'Column "{column.name}" has ";" in {count(len(several), "cell")}, such as '
            f'"{shorten(several[0], 40)}". For several labels, use --multi "{column.name}".',
            [column.name],
        )


def _note_conflicts(
    feature: Feature, ids: Sequence[str], sequences: Sequence[str], notes: Notes
) -> None:
    uses = Counter(sequences)
    twins = defaultdict(list)
    for sample, sequence in enumerate(sequences):
        if uses[sequence] > 1 and feature.labelled[sample]:
            twins[sequence].append(sample)
    conflicted = [
        ids[sample]
        for samples in twins.values()
        if len({feature.label(sample) for sample in samples}) > 1
        for sample in samples
    ]
    reason = "whose label differs from that of an identical sequence"
    notes.tally(
        "conflicting_labels", f'Column "{feature.name}": kept', conflicted, "protein", reason
    )
