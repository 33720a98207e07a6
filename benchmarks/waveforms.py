"""The speed of waveforms and of the map of gates. Run `python -m benchmarks.waveforms`."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import psdcore
from tests.library.waveform_files import compass

from .timing import heading, race, report

_PULSES, _SAMPLES, _DISTINCT = 1_000_000, 500, 20_000


def _streamed(path: Path) -> tuple[float, float, int]:
    """In a process of its own: seconds, the peak memory in MB, and the events."""
    started = time.perf_counter()
    events = psdcore.read_waveforms(path, sample_time=2).integrate(24, 200)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3, len(events)


def streaming(samples: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, records = Path(folder) / "run.BIN", compass(samples, header=False)
        with path.open("wb") as file:
            file.writelines([compass(samples[:0]), *[records] * (_PULSES // _DISTINCT)])
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            seconds, memory, count = pool.submit(_streamed, path).result()
    print(f"{count:,} of {_PULSES:,} pulses of {_SAMPLES} samples: {seconds:.1f} s, {memory:.0f} MB")


def mapping(samples: np.ndarray) -> None:
    """The baseline only sums and divides, on samples that are already upright, aligned and less their baseline."""
    everything = {"low": 0, "high": 1e9}
    found = psdcore.gate_map(sample := psdcore.read_waveforms(samples, sample_time=2).sample(), **everything)
    upright = np.ascontiguousarray(15_000 - samples[: found.pulses, 50:], dtype=np.float32)
    ends = [(round(prompt / 2), round(total / 2)) for prompt in found.prompt_gates for total in found.total_gates]
    # Half of the pulses make the map.
    half, pairs = upright[::2].copy(), [(prompt, total) for prompt, total in ends if prompt < total]

    def summed() -> None:
        for prompt, total in pairs:
            half[:, :prompt].sum(axis=1) / half[:, :total].sum(axis=1)

    times = race({"ours": lambda: psdcore.gate_map(sample, **everything), "baseline": summed}, rounds=5)
    heading()
    report(f"30 × 30 map of gates, {len(half):,} pulses", times["ours"], times["baseline"], 10)


if __name__ == "__main__":
    simulated = psdcore.simulate_waveforms(3 * _DISTINCT, record_length=_SAMPLES).samples
    mapping(simulated)
    streaming(simulated[:_DISTINCT])
