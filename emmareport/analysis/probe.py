"""The supervised check: a linear model, cross-validated in folds that keep families whole."""

import numpy as np
from scipy.sparse import csr_array

from emmareport.dataset import Indices


def family_folds(
    families: Indices, classes: Indices | None, *, n_folds: int = 5, seed: int
) -> Indices:
    """A fold for each sample, with families whole and classes spread evenly.

    Families go, largest first, to the fold that so far has least of their classes. Any integers
    serve as families and classes. A fold is empty only if there are fewer families than folds.
    """
    if len(families) == 0:
        return np.empty(0, dtype=np.intp)
    family = np.unique(families, return_inverse=True)[1]
    kind = np.zeros_like(family) if classes is None else np.unique(classes, return_inverse=True)[1]
    table = csr_array((np.ones(len(family)), (family, kind)))
    sizes = np.bincount(family)
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]

    # Plain lists: this loop runs once per family, and NumPy is slow on five numbers.
    starts, kinds = table.indptr.tolist(), table.indices.tolist()
    shares = (table.data / np.bincount(kind)[table.indices]).tolist()
    held = [[0.0] * n_folds for _ in range(table.shape[1])]
    fold_sizes = [0] * n_folds
    folds = np.empty(len(sizes), dtype=np.intp)
    for member, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        cells = range(starts[member], starts[member + 1])
        crowding = held[kinds[cells[0]]]
        if len(cells) > 1:
            crowding = [sum(held[kinds[c]][f] * shares[c] for c in cells) for f in range(n_folds)]
        folds[member] = fold = min(zip(crowding, fold_sizes, range(n_folds), strict=True))[2]
        fold_sizes[fold] += size
        for cell in cells:
            held[kinds[cell]][fold] += shares[cell]
    return folds[family]
