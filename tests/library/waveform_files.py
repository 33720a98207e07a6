"""The same samples in each layout that `read_waveforms` takes."""

import struct

import awkward as ak
import numpy as np
import pytest
import uproot


def compass(samples, version=2, *, header=True, channels=(3,)):
    """Each channel after the first has records half as long."""
    head = "<HHQHHIBI" if version == 2 else "<HHQHHII"
    records = (
        struct.pack(head, 0, channel, index, 900, 700, 0x4000, *[1] * (version == 2), own.size) + own.tobytes()
        for index, row in enumerate(samples)
        for channel in channels
        for own in [row if channel == channels[0] else row[::2]]
    )
    return b"\xed\xca" * (version == 2 and header) + b"".join(records)


def compass_text(samples, *, header=True, probe=True):
    rows = (
        f"0;3;{index};900;700;0x4000;{'1;' * probe}{';'.join(map(str, row))}\n" for index, row in enumerate(samples)
    )
    return (
        f"BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS;{'PROBE_CODE;' * probe}SAMPLES\n" * header + "".join(rows)
    ).encode()


def wavedump(samples):
    return b"".join(
        struct.pack("<6I", 24 + row.nbytes, 31, 0, 0, index, 0) + row.tobytes() for index, row in enumerate(samples)
    )


def wavedump_text(samples, *, header=True):
    heading = (
        "Record Length: {}\nBoardID: 31\nChannel: 0\nEvent Number: 7\nPattern: 0x0000\nTrigger Time Stamp: 977\n"
        "DC offset (DAC): 0x8000\n"
    )
    return "".join(heading.format(row.size) * header + "".join(f"{each}\n" for each in row) for row in samples).encode()


def lh5(path, samples, *, jagged=False):
    with pytest.importorskip("h5py").File(path, "w") as file:
        table = file.create_group("ch1/raw/waveform")
        table["t0"], table["dt"], file["ch1/raw/energy"] = (
            np.zeros(len(samples)),
            np.full(len(samples), 0.002),
            samples[:, 0],
        )
        table["dt"].attrs["units"] = "us"
        if jagged:
            table["values/flattened_data"] = samples.ravel()
            table["values/cumulative_length"] = samples.shape[1] * np.arange(1, len(samples) + 1, dtype=np.uint32)
        else:
            table.create_dataset("values", data=samples, compression="gzip")


def root(path, samples, *, jagged=False):
    values = ak.from_regular(samples.astype(np.int16)) if jagged else samples.astype(np.int16)
    with uproot.recreate(path) as file:
        file.mktree("Data_R", {"Channel": "u2", "Samples": "var * int16" if jagged else ("i2", samples.shape[1:])})
        file["Data_R"].extend({"Channel": np.full(len(samples), 3, np.uint16), "Samples": values})


def _bytes(make, *args, **options):
    return lambda path, samples: path.write_bytes(make(samples, *args, **options))


WRITERS = {
    "compass2.BIN": _bytes(compass),
    "compass2_1.BIN": _bytes(compass, header=False),
    "compass1.bin": _bytes(compass, 1),
    "compass.csv": _bytes(compass_text),
    "compass_1.csv": _bytes(compass_text, header=False),
    "older.csv": _bytes(compass_text, probe=False),
    "run.dat": _bytes(wavedump),
    "run.txt": _bytes(wavedump_text),
    "wave0.dat": _bytes(np.ndarray.tobytes),
    "wave0.txt": _bytes(wavedump_text, header=False),
    "rows.npy": np.save,
    "fortran.npy": lambda path, samples: np.save(path, np.asfortranarray(samples, dtype=float)),
    "run.lh5": lh5,
    "jagged.lh5": lambda path, samples: lh5(path, samples, jagged=True),
    "run.root": root,
    "jagged.root": lambda path, samples: root(path, samples, jagged=True),
}
