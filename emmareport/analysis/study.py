"""What every analysis starts from: the spaces, their neighbours and the families."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from emmareport.analysis.alignment import Aligner
from emmareport.analysis.alignment_pairs import distinct_longest_first
from emmareport.analysis.distances import Points, prepare
from emmareport.analysis.families import find_families
from emmareport.analysis.geometry import Shape
from emmareport.analysis.labels import Labels
from emmareport.analysis.neighbors import Neighbors, Search
from emmareport.analysis.panel import PANEL_SAMPLES, Panel
from emmareport.analysis.sampling import sample_rows, stratified_rows
from emmareport.analysis.search import VectorSearch
from emmareport.analysis.search_keys import NeighborTable
from emmareport.dataset import Dataset, Indices, Space
from emmareport.messages import Notice, count, name_some
from emmareport.options import Options
from emmareport.progress import Progress
from emmareport.wording import ALIGNMENT, plain_name
from emmareport.workers import Workers

ALL_PAIRS_SAMPLES = 15_000
MAP_SAMPLES = 5_000

FamilySource = Literal["column", "sequences", "identical vectors"]


@dataclass(frozen=True, eq=False)
class Study:
    dataset: Dataset
    spaces: Sequence[Space]
    k: int
    options: Options
    workers: Workers
    progress: Progress
    _shapes: dict[str, Shape] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return len(self.dataset.ids)

    @property
    def noun(self) -> str:
        return "protein" if self.dataset.sequences else "sample"

    @property
    def models(self) -> list[Space]:
        return [space for space in self.spaces if space.role == "model"]

    @property
    def ranked(self) -> list[str]:
        return [space.name for space in self.spaces if space.ranked]

    @cached_property
    def points(self) -> Mapping[str, Points]:
        return {space.name: self.prepare(space) for space in self.spaces}

    def prepare(self, space: Space) -> Points:
        return prepare(space.vectors, self.options.metric, self.options.scale)

    def search(self, name: str, points: Points) -> Neighbors:
        """Twice as deep as k, so that most masks leave enough without a second search."""
        search = VectorSearch(points, self.workers, self.progress, f"Neighbours in {name}")
        return Neighbors(search, np.arange(self.n), min(2 * self.k + 10, self.n - 1))

    @cached_property
    def aligner(self) -> Aligner | None:
        sequences = self.dataset.sequences
        return Aligner(sequences, progress=self.progress) if sequences else None

    @cached_property
    def searches(self) -> Mapping[str, Search]:
        """Everything on the scoreboard, by name."""
        searches: dict[str, Search] = {n: self.search(n, p) for n, p in self.points.items()}
        if self.aligner and "baselines" not in self.options.skip:
            searches[ALIGNMENT] = self.aligner
        return searches

    def neighbors(self, name: str) -> NeighborTable:
        return self.searches[name].nearest(np.arange(self.n), self.k)

    @property
    def family_source(self) -> FamilySource:
        if self.dataset.groups is not None:
            return "column"
        return "sequences" if self.dataset.sequences else "identical vectors"

    @cached_property
    def families(self) -> Indices:
        """As given, and found among the samples for which none is given."""
        given = self.dataset.groups
        families = np.full(self.n, -1) if given is None else given.copy()
        if len(rest := np.flatnonzero(families < 0)):
            if sequences := self.dataset.sequences:
                found = find_families([sequences[row] for row in rest], progress=self.progress)
            else:
                found = self._copies[rest]
            families[rest] = families.max() + 1 + np.unique(found, return_inverse=True)[1]
        return families

    @cached_property
    def _copies(self) -> Indices:
        """The same number for samples with the same sequence or, without any, the same vectors."""
        if self.dataset.sequences:
            return distinct_longest_first(self.dataset.sequences)[1]
        twins = np.column_stack([points.twins for points in self.points.values()])
        return np.unique(twins, axis=0, return_inverse=True)[1].ravel()

    def notices(self) -> Iterator[Notice]:
        yield from self._tie_notices()
        n_families = np.bincount(np.unique([self._copies, self.families], axis=1)[0])
        if split := [self.dataset.ids[row] for row in np.flatnonzero(n_families[self._copies] > 1)]:
            text = (
                f"{count(len(split), self.noun)} have an identical copy in another of the given "
                f"families: {name_some(split)}. They count as unrelated, so the findings may be "
                "less sure than they look."
            )
            yield Notice("split_copies", text, tuple(split))

    def _tie_notices(self) -> Iterator[Notice]:
        """Spaces that give one vector to more unrelated samples than a neighbour list holds."""
        for name, points in self.points.items():
            tied = np.flatnonzero(points.twins == np.bincount(points.twins).argmax())
            if points.all_identical or len(np.unique(self.families[tied])) > self.k + 1:
                text = f"{count(len(tied), self.noun)} have the same vector in {plain_name(name)}"
                ids = tuple(self.dataset.ids[row] for row in tied)
                yield Notice("identical_vectors", f"{text}, so it cannot tell them apart.", ids)

    @cached_property
    def labels(self) -> Mapping[str, Labels]:
        """The features that have at least two labelled samples."""
        return {
            feature.name: Labels(feature, self.families)
            for feature in self.dataset.features
            if feature.labelled.sum() >= 2
        }

    @cached_property
    def all_pairs_rows(self) -> Indices:
        return sample_rows(self.n, ALL_PAIRS_SAMPLES, self.options.seed)

    @cached_property
    def map_rows(self) -> Indices:
        codes = [feature.codes for feature in self.dataset.features]
        return stratified_rows(self.n, MAP_SAMPLES, codes, self.options.seed)

    def shape(self, space: Space) -> Shape:
        """Kept only for models, whose pairs need it again."""
        shape = self._shapes.get(space.name) or Shape.of(space.vectors[self.all_pairs_rows])
        if space.role == "model":
            self._shapes[space.name] = shape
        return shape

    @cached_property
    def panels(self) -> Mapping[str, Panel]:
        rows = sample_rows(self.n, PANEL_SAMPLES, self.options.seed)
        return {
            space.name: Panel(rows, self.points[space.name].between(rows, rows))
            for space in self.models
        }
