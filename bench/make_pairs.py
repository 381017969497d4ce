"""Write inputs for the library's benchmark: an edge list with each row's direction drawn at random, or scored pairs.

usage: make_pairs.py turn EDGES OUT | make_pairs.py score ROWS OUT
"""

import sys
import uuid

import numpy as np
import polars as pl


def main() -> None:
    kind, source, out = sys.argv[1:]
    random = np.random.default_rng(1)
    if kind == "turn":
        ends = pl.read_csv(source, separator=" ", has_header=False).to_numpy()
        ends = np.where(random.random((len(ends), 1)) < 0.5, ends, ends[:, ::-1])
        pl.DataFrame(ends).write_csv(out, separator=" ", include_header=False)
        return
    rows, records = int(source), int(source) // 2
    ids = pl.Series([str(uuid.UUID(bytes=random.bytes(16))) for _ in range(records)])
    # Records are compared within blocks of eight, as after blocking on a key.
    left = random.integers(records, size=rows)
    right = np.minimum(left // 8 * 8 + random.integers(8, size=rows), records - 1)
    pairs = {"id_l": ids.gather(left), "id_r": ids.gather(right), "score": random.random(rows).round(4)}
    pl.DataFrame(pairs).write_csv(out)


if __name__ == "__main__":
    main()
