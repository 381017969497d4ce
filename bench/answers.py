"""Print as JSON the telling figures of a result (`digest FILE`), or whether two results agree (`same FILE FILE`)."""

import json
import sys

import numpy as np
import polars as pl


def read(path: str) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False).cast(pl.Float64)


def digest(path: str) -> dict[str, object]:
    values = read(path).to_series(1).drop_nulls()
    sizes = values.unique_counts()
    return {
        "filled": len(values),
        "largest": values.top_k(5).sort(descending=True).to_list(),
        "groups": len(sizes),
        "group_sizes": sizes.top_k(5).sort(descending=True).to_list(),
    }


def same(ours: str, theirs: str) -> bool:
    a, b = read(ours).to_numpy(), read(theirs).to_numpy()
    return a.shape == b.shape and bool(np.allclose(a, b, rtol=1e-9, atol=0, equal_nan=True))


if __name__ == "__main__":
    print(json.dumps(digest(*sys.argv[2:]) if sys.argv[1] == "digest" else same(*sys.argv[2:])))
