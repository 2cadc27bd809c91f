"""From the contents of a source's files, in the order of their paths, to the content of ours."""

import io
import json


def every_second_packing(contents):
    """OR-Library's list of name, capacity, count, best known and sizes, as JSON lines."""
    words = iter(contents[0].decode().split())
    lines = []
    for _ in range(int(next(words))):
        name = next(words)
        capacity, count, listed = (int(next(words)) for _ in range(3))
        sizes = [int(next(words)) for _ in range(count)]
        lines.append({"name": name, "capacity": capacity, "listed": listed, "sizes": sizes})
    return "".join(json.dumps(line) + "\n" for line in lines[::2]).encode()


def spaced_sentences(contents):
    """The FORM column of CoNLL-U, joined by spaces, one sentence a line."""
    blocks = [block for text in contents for block in text.decode().strip().split("\n\n")]
    sentences = (
        [line.split("\t")[1] for line in block.split("\n") if not line.startswith("#")]
        for block in blocks
    )
    return "".join(" ".join(words) + "\n" for words in sentences).encode()


def matclust_spikes(contents):
    """MatClust's nested cells as unit,time. Units with spikes are numbered in the file's order."""
    import numpy as np
    from scipy.io import loadmat

    def trains(cell):
        if hasattr(cell, "time"):
            return [np.ravel(cell.time)] if np.size(cell.time) else []
        return [train for inner in cell for train in trains(inner)]

    file = loadmat(io.BytesIO(contents[0]), squeeze_me=True, struct_as_record=False)
    spikes = sorted((t, unit) for unit, train in enumerate(trains(file["spikes"])) for t in train)
    return ("unit,time\n" + "".join(f"{unit},{time:.6f}\n" for time, unit in spikes)).encode()
