"""seqnmf on a matrix. Run by the peers' Python: IN.npy COUNT WINDOW LAMBDA SEED OUT.npz."""

import json
import sys
import time

import numpy as np
from scipy.ndimage import gaussian_filter1d
from seqnmf import seqnmf


def main(path, count, window, penalty, seed, out):
    smooth = gaussian_filter1d(np.load(path), 1, axis=1)
    np.random.seed(int(seed))  # noqa: NPY002 (the generator that seqnmf uses)
    start = time.perf_counter()
    templates, activations, *_ = seqnmf(
        smooth, K=int(count), L=int(window), Lambda=float(penalty), max_iter=100
    )
    print(json.dumps({"seconds": time.perf_counter() - start}))
    np.savez(out, templates=templates.transpose(1, 0, 2), activations=activations)


if __name__ == "__main__":
    main(*sys.argv[1:])
