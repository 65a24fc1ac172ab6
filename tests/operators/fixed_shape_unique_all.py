"""The inverse and the counts, by looking each row up among the distinct ones."""

from dataclasses import replace

import numpy as np

from operators import fixed_shape_unique

OP = "FixedShapeUniqueAll"

MASKS = 1


def reference(rows, mask=None):
    unique, valid = fixed_shape_unique.reference(rows, mask)

    def key(row):
        return tuple("NaN" if it != it else it for it in row.tolist())

    places = {}
    for place, row in enumerate(unique[valid != 0]):
        places.setdefault(key(row), []).append(place)
    inverse = np.full(len(rows), -1, np.int32)
    for number in range(len(rows)) if mask is None else np.flatnonzero(mask):
        equal = places[key(rows[number])]
        inverse[number] = equal.pop(0) if "NaN" in key(rows[number]) else equal[0]
    counts = np.bincount(inverse[inverse >= 0], minlength=len(rows))
    return [unique, valid, inverse, counts.astype(np.int32)]


CASES, REAL_SIZES = (
    [replace(it, op=OP, reference=reference) for it in cases]
    for cases in (fixed_shape_unique.CASES, fixed_shape_unique.REAL_SIZES)
)

too_large = fixed_shape_unique.too_large
