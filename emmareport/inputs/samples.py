"""Joining the inputs: the samples are those that every input has."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from emmareport.inputs import limits
from emmareport.inputs.ids import Ids, join
from emmareport.inputs.notes import Notes
from emmareport.inputs.sequences import Sequences
from emmareport.inputs.table_ids import Annotations
from emmareport.inputs.vectors import Source, shown_name
from emmareport.messages import InputError, count, join_words


@dataclass(frozen=True)
class Inputs:
    annotations: Annotations | None
    sequences: Sequences | None
    sources: dict[Path, Source]


@dataclass(frozen=True)
class Samples:
    ids: tuple[str, ...]  # sorted; as the table spells them, if there is one
    sequences: tuple[str, ...] | None
    vector_ids: dict[Path, list[str]]  # as each vector file spells them


@dataclass(frozen=True)
class _Member:
    """One input's part in the join."""

    path: Path
    own_id: dict[str, str]  # by the ID in the hub
    noun: str
    lacking: str  # the kind of notice for the samples that it does not have


def common_samples(inputs: Inputs, hub: Ids | None, notes: Notes) -> Samples:
    """Match every input to the hub, which by default is the first of them."""
    annotations, sequences = inputs.annotations, inputs.sequences
    if hub is None and annotations:
        hub = Ids(annotations.table.path, annotations.order)
    elif hub is None:
        hub = next(Ids(path, source.rows) for path, source in inputs.sources.items())

    table = proteins = None
    if annotations:
        path = annotations.table.path
        own_id = _own_ids(path, annotations.rows, "row", hub, notes)
        table = _Member(path, own_id, "row", "unannotated")
    alive = hub.names
    if sequences:
        in_table = table if table and table.path == sequences.path else None
        own_id = in_table.own_id if in_table else {name: name for name in alive}
        proteins = _Member(sequences.path, own_id, "sequence", "no_sequence")
        # Empty and nucleotide records have their own notices.
        alive = [name for name in alive if name not in own_id or own_id[name] in sequences.by_id]
    vectors = {}
    for path, source in inputs.sources.items():
        if table and source.file.ids is None:  # a bare matrix has the table's IDs
            own_id = table.own_id
        else:
            own_id = _own_ids(path, source.rows, "vector", hub, notes)
        vectors[path] = _Member(path, own_id, "vector", "no_vector")

    members = [member for member in (table, proteins, *vectors.values()) if member]
    common = sorted(_in_all(alive, members, notes), key=members[0].own_id.__getitem__)
    residues = None
    if sequences and proteins:
        residues = tuple(sequences.by_id[proteins.own_id[name]] for name in common)
    return Samples(
        tuple(members[0].own_id[name] for name in common),
        residues,
        {path: [member.own_id[name] for name in common] for path, member in vectors.items()},
    )


def _own_ids(
    path: Path, names: Collection[str], noun: str, hub: Ids, notes: Notes
) -> dict[str, str]:
    pairs = join(Ids(path, names), hub, notes)
    unmatched = (name for name in names if name not in pairs)
    reason = f"with no match in {shown_name(hub.path)}"
    notes.tally("unmatched", f"{shown_name(path)}: left out", unmatched, noun, reason)
    return {theirs: ours for ours, theirs in pairs.items()}


def _in_all(names: list[str], members: list[_Member], notes: Notes) -> list[str]:
    """The names that every member has. One that is left out is named for its first gap."""
    for member in members:
        absent = [name for name in names if name not in member.own_id]
        reason = f"with no {member.noun} in {shown_name(member.path)}"
        notes.tally(member.lacking, "Left out", absent, "sample", reason)
        names = [name for name in names if name in member.own_id]
    if len(names) < limits.MIN_SAMPLES:
        paths = list(dict.fromkeys(str(member.path) for member in members))
        causes = [notice.text for notice in notes.notices if "left out" in notice.text.lower()]
        raise InputError(
            f"{join_words(paths)}: only {count(len(names), 'usable sample')}"
            f"{' in common' * (len(paths) > 1)}. A report needs at least {limits.MIN_SAMPLES}."
            + "".join(f" {cause}" for cause in causes)
        )
    return names
