"""What CoMPASS, WaveDump and ROOT write, besides their usual layouts."""

import struct
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from psdcore import DataError, read_events

from .test_reading import PROMPT, ROWS, TOTAL, assert_standard, compass_bin

FILES = Path(__file__).parent / "files"


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def version_1(samples):
    counts = np.resize(samples, len(ROWS))
    return b"".join(
        struct.pack(f"<HHQHHII{count}H", 0, 2, 10**9 * index, *row, 0x4000, count, *[9000] * count)
        for index, (row, count) in enumerate(zip(ROWS, counts, strict=True))
    )


@pytest.mark.parametrize("samples", [[0], [8], [4, 7]])
def test_compass_1(samples, tmp_path):
    content = version_1(samples)
    assert_standard(read_events(saved(tmp_path / "run.bin", content)))
    for damaged in (content[:-3], content + b"\xff" * 24):
        with pytest.raises(DataError, match="do not all agree"):
            read_events(saved(tmp_path / "damaged.bin", damaged))


@pytest.mark.parametrize("samples", [(), (4,), (4, 7)])
def test_later_parts_need_no_header(samples, tmp_path):
    parts = compass_bin(ROWS[:2], samples), compass_bin(ROWS[2:], samples)[2:]
    assert_standard(read_events([saved(tmp_path / f"run_{number}.BIN", part) for number, part in enumerate(parts)]))


def test_calibrated_totals_need_their_calibration(tmp_path):
    energy = 1.25 * TOTAL + 60
    pairs = list(zip(energy, PROMPT, strict=True))
    records = b"".join(struct.pack("<HHQdHI", 0, 2, 1, *pair, 0x4000) for pair in pairs)
    lines = "".join(f"0;2;1;{total};{prompt};0x4000\n" for total, prompt in pairs)
    with uproot.recreate(tmp_path / "run.root") as file:
        file.mktree("Data_R", {"CalibEnergy": "f8", "EnergyShort": "u2"}).extend(
            {"CalibEnergy": energy, "EnergyShort": PROMPT}
        )
    for path in (
        saved(tmp_path / "run.BIN", b"\xe6\xca" + records),
        saved(tmp_path / "run_1.BIN", records),
        saved(tmp_path / "run.CSV", "BOARD;CHANNEL;TIMETAG;CALIB_ENERGY;ENERGYSHORT;FLAGS\n" + lines),
        saved(tmp_path / "run_1.CSV", lines),
        saved(tmp_path / "own.csv", "b;c;t;Energy (keVee);Short (ADC);f\n" + lines),
        tmp_path / "run.root",
    ):
        with pytest.raises(DataError, match=r"is calibrated.*gain and offset"):
            read_events(path)
        events = read_events(path, gain=1.25, offset=60)
        np.testing.assert_allclose([events.total, events.prompt / events.total], [energy, PROMPT / TOTAL])


def test_the_raw_total_is_preferred(tmp_path):
    lines = "".join(f"0;2;1;{total};{2.5 * total};{prompt};0x0\n" for total, prompt in ROWS)
    for heading in ("BOARD;CHANNEL;TIMETAG;ENERGY;CALIB_ENERGY;ENERGYSHORT;FLAGS\n", ""):
        assert_standard(read_events(saved(tmp_path / "run.CSV", heading + lines)))
        with pytest.raises(DataError, match="is calibrated"):
            read_events(tmp_path / "run.CSV", total="CALIB_ENERGY")


def test_faults_of_the_board_are_counted(tmp_path):
    path = saved(tmp_path / "run.bin", compass_bin(ROWS, flags=(0x80000, 0x100000, 0x200000, 0, 0, 0)))
    assert read_events(path).dropped == {"clock lost": 1, "overheating": 1, "ADC shut down": 1}


def test_a_channel_with_or_without_its_board(tmp_path):
    one = saved(tmp_path / "run.bin", compass_bin(ROWS, channels=(2,)))
    for channel in (2, "2", "0:2", "0 : 02"):
        assert_standard(read_events(one, channel=channel))
    with pytest.raises(DataError, match=r'no "1:2".*0:2 \(6 events\)'):
        read_events(one, channel="1:2")
    two = saved(tmp_path / "run.csv", "board,channel,total,prompt\n0,2,10,8\n1,2,20,8\n1,3,30,8\n")
    assert [read_events(two, channel=each).total.tolist() for each in ("0:2", "1:2", 3)] == [[10], [20], [30]]
    with pytest.raises(DataError, match="choose one"):
        read_events(two, channel=2)


@pytest.mark.parametrize(
    "columns", ["total,prompt", "total,fraction", "late,prompt"], ids=lambda columns: columns.replace(",", " and ")
)
def test_negative_pulses(columns, tmp_path):
    values = {"total": -TOTAL, "prompt": -PROMPT, "late": PROMPT - TOTAL, "fraction": PROMPT / TOTAL}
    table = np.column_stack([values[name] for name in columns.split(",")])
    np.savetxt(tmp_path / "run.csv", table, delimiter=",", header=columns)
    assert_standard(read_events(tmp_path / "run.csv"))


def test_a_marker_of_missing_values_is_no_negative_pulse(tmp_path):
    events = read_events(saved(tmp_path / "run.csv", "total,prompt\n5,4\n6,5\n" + "-999,-999\n" * 5))
    assert events.total.tolist() == [5, 6]


def test_waveforms_are_told_from_events(tmp_path):
    samples = struct.pack("<64H", *[8000] * 64)
    np.save(tmp_path / "pulses.npy", np.ones((100, 500)))
    for path in (
        saved(tmp_path / "run.bin", (struct.pack("<6I", 152, 31, 0, 0, 0, 0) + samples) * 10),
        saved(tmp_path / "cut.dat", ((struct.pack("<6I", 152, 31, 0, 0, 0, 0) + samples) * 10)[:-9]),
        saved(tmp_path / "wave0.dat", samples),
        saved(tmp_path / "wave0.txt", "Record Length: 2\nBoardID: 31\nChannel: 0\n8003\n8002\n"),
        saved(tmp_path / "wave1.txt", "8003\n8002\n"),
        saved(tmp_path / "compass.bin", b"\xe8\xca" + struct.pack("<HHQIBI", 0, 0, 1, 0, 1, 64) + samples),
        tmp_path / "pulses.npy",
    ):
        with pytest.raises(DataError, match=r"waveforms.*over two gates"):
            read_events(path)


@pytest.mark.parametrize(("name", "first"), [("leaflist.root", (1066, 875)), ("split-object.root", None)])
def test_leaf_lists_and_split_objects(name, first):
    """Simulated events, saved by ROOT itself, since uproot cannot write these."""
    events = read_events(FILES / name)
    assert len(events) == 4000 and 0.68 < np.mean(events.prompt / events.total) < 0.83
    assert first in (None, (events.total[0], events.prompt[0]))
    names = {"total": "qlong", "prompt": "ch0.qshort"} if first else {"total": "pulse/total", "prompt": "prompt"}
    assert read_events(FILES / name, **names).prompt.tolist() == events.prompt.tolist()


@pytest.mark.parametrize("kind", ["mktree", "mkrntuple"])
def test_arrays_of_hits(kind, tmp_path):
    branches = {name: ak.unflatten(values, [2, 0, 1, 3]) for name, values in (("total", TOTAL), ("prompt", PROMPT))}
    branches |= {"channel": np.array([1, 1, 2, 1]), "other": ak.unflatten(PROMPT, [3, 3, 0, 0])}
    branches["pair"] = np.array([[10, 8]] * 4)
    with uproot.recreate(tmp_path / "run.root") as file:
        getattr(file, kind)("events", branches)
    events = read_events(tmp_path / "run.root", channel=1)
    assert [events.total.tolist(), events.prompt.tolist()] == np.delete([TOTAL, PROMPT], 2, axis=1).tolist()
    assert read_events(tmp_path / "run.root", total="pair[0]", prompt="pair[1]", channel=2).prompt.tolist() == [8]
    with pytest.raises(DataError, match="different lengths"):
        read_events(tmp_path / "run.root", prompt="other")
    with pytest.raises(DataError, match="about 6 events"):
        read_events(tmp_path / "run.root", max_events=5)


def test_histograms_are_no_events(tmp_path):
    with uproot.recreate(tmp_path / "run.root") as file:
        file["PSD_E/PSDvsE"] = np.histogram2d(TOTAL, PROMPT)
    with pytest.raises(DataError, match=r"histograms.*Data\*\.root"):
        read_events(tmp_path / "run.root")


def test_the_measured_waveforms(shared_data):
    for name in ("wavedump-sipm.dat", "stng-100.npy"):
        with pytest.raises(DataError, match="These are waveforms"):
            read_events(shared_data / "waveforms" / name)
