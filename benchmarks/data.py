"""Reading and fitting a large run. Run `python -m benchmarks.data [FOLDER OF THE EJ-301 FILES]`."""

import resource
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.optimize import curve_fit

import psdcore
from psdcore import Floats

from .timing import heading, race, report

_EVENTS = 10_000_000


def write_run(path: Path, count: int = _EVENTS) -> None:
    """Simulated events as a CoMPASS list."""
    rng, scenario, size = np.random.default_rng(0), psdcore.load("ej301"), 250_000
    with path.open("wb") as file:
        file.write(b"BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS\n")
        for index in range(count // size):
            events = psdcore.sample(scenario, psdcore.ROLES[index % 2], size, rng=rng)
            columns = [
                np.zeros(size),
                np.zeros(size),
                rng.integers(10**13, 10**14, size),
                4 * events.total,
                4 * events.prompt,
            ]
            table = pa.table(
                [*(np.round(np.maximum(each, 0)).astype(np.int64) for each in columns), ["0x4000"] * size],
                names=list("abcdef"),
            )
            pyarrow.csv.write_csv(
                table, file, pyarrow.csv.WriteOptions(include_header=False, delimiter=";", quoting_style="none")
            )


def by_slices(path: Path) -> None:
    """pandas, then two Gaussians in each of 30 slices, from good starting values."""

    def two(x: Floats, *values: float) -> Floats:
        return np.asarray(
            sum(height * np.exp(-0.5 * ((x - mean) / sd) ** 2) for height, mean, sd in np.reshape(values, (2, 3)))
        )

    frame = pd.read_csv(path, sep=";")
    total, fraction = frame["ENERGY"].to_numpy(), (frame["ENERGYSHORT"] / frame["ENERGY"]).to_numpy()
    edges = np.geomspace(1000, 16_000, 31)
    for low, high in pairwise(edges):
        counts, bins = np.histogram(fraction[(total >= low) & (total < high)], 200, (0.4, 1))
        curve_fit(
            two, (bins[:-1] + bins[1:]) / 2, counts, [counts.max(), 0.7, 0.04, counts.max(), 0.835, 0.02], maxfev=5000
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.csv"
        write_run(path)
        # A child's peak starts from its parent's size, so this comes before the parent has read anything.
        subprocess.run([sys.executable, "-m", "psdcore_app", "fit", path], check=True, capture_output=True)
        print(f"Peak memory of psdcore fit: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB")
        heading()
        times = race({"ours": lambda: psdcore.fit(psdcore.read_events(path)), "pandas": lambda: by_slices(path)}, 3)
        report("1e7 CoMPASS events against pandas and curve_fit", times["ours"], times["pandas"], 1)
    if sys.argv[1:]:
        files = [Path(sys.argv[1]) / f"AmBe_CCM_{name}.npy" for name in ("longInts", "PSDs")]
        time = race({"fit": lambda: psdcore.fit(psdcore.read_events(files, fraction=1))}, 5)["fit"]
        print(f"Reading and fitting the EJ-301 run: {time:.0f} ms")


if __name__ == "__main__":
    main()
