"""Programs that the tests run, here and on workers."""

import contextlib
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pregolya


class PageRank(pregolya.BatchProgram):
    columns = {"rank": float}
    combiner = pregolya.Sum(bound=1)
    aggregators = {"stranded": pregolya.Sum()}
    most_send = True

    def compute(self, v):
        jump = (0.15 + 0.85 * v.aggregated["stranded"] if v.superstep else 1) / v.vertex_count
        v["rank"] = 0.85 * v.message + jump
        v.aggregate("stranded", v["rank"], where=v.out_degree == 0)
        v.broadcast(v["rank"] / np.maximum(v.out_weight if self.along else v.out_degree, 1))

    def master(self, master):
        if master.superstep == 20:
            master.stop()


class PlainPageRank(pregolya.VertexProgram):
    aggregators = PageRank.aggregators
    master = PageRank.master

    def compute(self, v, messages):
        jump = (0.15 + 0.85 * v.aggregated["stranded"] if v.superstep else 1) / v.vertex_count
        v.value = {"rank": 0.85 * sum(messages) + jump}
        v.aggregate("stranded", 0 if v.edges else v.value["rank"])
        v.send_to_neighbours(v.value["rank"] / max(len(v.edges), 1))


class Distances(pregolya.BatchProgram):
    columns = {"distance": float}
    combiner = pregolya.Min()
    along = "plus"

    def __init__(self, source):
        self.source = source

    def compute(self, v):
        offer = np.where(v.id == self.source, 0, np.inf) if v.superstep == 0 else v.message
        known = np.nan_to_num(v["distance"], nan=np.inf) if v.superstep else np.inf
        v["distance"] = np.where(np.minimum(offer, known) < np.inf, np.minimum(offer, known), np.nan)
        v.broadcast(offer, where=offer < known)
        v.vote_to_halt()


class Labels(pregolya.BatchProgram):
    columns = {"component": pregolya.VERTEX}
    combiner = pregolya.Min(int)

    def compute(self, v):
        is_news = (v.message < v["component"]) | (v.superstep == 0)
        v["component"] = np.minimum(v["component"], v.message)
        v.broadcast(v["component"], where=is_news)
        v.vote_to_halt()


@dataclass
class Walks:
    visitors: list
    seen: int = 0


class RandomWalks(pregolya.VertexProgram):
    """Each walker tells its start where it has ended."""

    def initial(self, id):
        return Walks([])

    def compute(self, v, messages):
        for path in messages if v.superstep else [[]]:
            v.value.seen += v.shared or 0
            if v.superstep == 4:
                v.value.visitors.append(path)
            else:
                v.send(v.random.choice(v.edges).target if v.superstep < 3 else path[0], [*path, v.id])
        v.vote_to_halt()

    def master(self, master):
        master.shared = 10**master.superstep


def dying(base, fuse):
    """A program that kills its process in superstep 12, once."""

    class Dying(base):
        def compute(self, v, *messages):
            if v.superstep == 12:
                with contextlib.suppress(FileExistsError):
                    Path(fuse).touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
            super().compute(v, *messages)

    return Dying()
