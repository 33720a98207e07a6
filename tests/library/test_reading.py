"""Files of every format, as people really save them, and damaged."""

import struct

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
import uproot

import psdcore
from psdcore import DataError, read_events

TOTAL = np.array([1200, 480, 3050, 77, 910, 2222])
PROMPT = np.array([1000, 300, 2500, 80, 700, 1800])
ROWS = list(zip(TOTAL.tolist(), PROMPT.tolist(), strict=True))


def compass_bin(rows, samples=(4,), channels=(0,), flags=(0x4000,)):
    content = struct.pack("<H", 0xCAE5 | 8 * bool(samples))
    for index, (total, prompt) in enumerate(rows):
        content += struct.pack(
            "<HHQHHI", 0, channels[index % len(channels)], index, total, prompt, flags[index % len(flags)]
        )
        if samples:
            count = samples[index % len(samples)]
            content += struct.pack(f"<BI{count}H", 1, count, *[9000] * count)
    return content


def compass_csv(rows, waveform=""):
    return "".join(f"0;4;{index};{total};{prompt};0x4000{waveform}\n" for index, (total, prompt) in enumerate(rows))


def write(kind, path):
    columns = {"Qlong": TOTAL, "Qshort": PROMPT}
    if kind == "ade":
        path.write_bytes(b"".join(struct.pack("<QHHHBB", 1, prompt, total, 0, 0, 0) for total, prompt in ROWS))
    elif kind.endswith("bin"):
        path.write_bytes(compass_bin(ROWS, {"bin": (4,), "plain.bin": (), "ragged.bin": (4, 7)}[kind]))
    elif kind == "npy":
        np.save(path, np.rec.fromarrays([TOTAL, PROMPT], names=list(columns)))
    elif kind == "parquet":
        pyarrow.parquet.write_table(pa.table(columns | {"note": ["a"] * 6}), path)
    elif kind == "h5":
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.update({f"run/{name}": values for name, values in columns.items()} | {"run/gates": [20, 200]})
    elif kind == "root":
        with uproot.recreate(path) as file:
            branches = {"Energy": TOTAL.astype("u2"), "EnergyShort": PROMPT.astype("u2"), "Flags": np.zeros(6, "u4")}
            for name in ("Data_F", "Data_R"):
                file.mktree(name, {key: values.dtype for key, values in branches.items()}).extend(branches)
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [["Run 7"], [], list(columns), *ROWS]:
            book.active.append(row)
        book.save(path)
    return path


BINARY = ["ade", "bin", "plain.bin", "ragged.bin", "npy", "parquet", "h5", "root", "xlsx"]


def assert_standard(events):
    np.testing.assert_allclose([events.total, events.prompt], [TOTAL, PROMPT])
    assert events.dropped == {}


@pytest.mark.parametrize("kind", BINARY)
def test_binary_formats(kind, tmp_path):
    assert_standard(read_events(write(kind, tmp_path / f"run.{kind}")))


@pytest.mark.parametrize("kind", BINARY)
def test_a_truncated_file_is_refused_and_damage_never_escapes_as_another_error(kind, tmp_path):
    path = write(kind, tmp_path / f"run.{kind}")
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    path.write_bytes(whole[: len(whole) // (8 if kind == "root" else 2) - 3])
    with pytest.raises(DataError, match=r"run\..*(truncated|corrupt)"):
        read_events(path)
    for attempt in range(25):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(len(whole), size=3)] = rng.integers(256, size=3)
        path = tmp_path / f"{attempt}.{kind}"
        path.write_bytes(damaged.tobytes())
        try:
            events = read_events(path)
        except DataError as error:
            assert str(error)
        else:
            assert np.isfinite(events.prompt).all() and (events.total > 0).all()


def lines(pattern, end="\n"):
    return "".join(pattern.format(total, prompt) + end for total, prompt in ROWS)


@pytest.mark.parametrize(
    "text",
    [
        "total,prompt\n" + lines("{},{}"),
        "\ufeffTOTAL;Prompt\r\n" + lines("{},0;{},00", "\r\n"),
        "AmBe run 7, 3 May\n\nLong (ADC)\tShort (ADC)\n" + lines("{}\t{}", "\n\t\n"),
        "# total prompt\n" + lines("  {:6d}   {:.3e}") + "# end\n",
        "total, prompt, note\nkeV, keV, \n" + lines('{}, {}, "ok"').rstrip(),
        '"total","prompt"\n' + lines('"{}","{}"', "\r"),
        "total;prompt;\n" + lines("{};{};") + ";;\ntotal;prompt;\n",
        "BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS\n" + compass_csv(ROWS),
        "BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS;PROBE_CODE;SAMPLES\n" + compass_csv(ROWS, ";1" + ";9000" * 30),
        compass_csv(ROWS, ";1;9;9;9"),
        "TIMETAG;ENERGY;ENERGYSHORT;FLAGS\n" + lines("1;{};{};0x0"),
    ],
)
def test_text_as_people_save_it(text, tmp_path):
    (tmp_path / "run.csv").write_bytes(text.encode())
    assert_standard(read_events(tmp_path / "run.csv"))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"total;prompt\n1,200;1,000\n480;300\n", "decimals or thousands"),
        (b"total,prompt\n1,1\n2,oops\n3,2\n4,3\n", 'line 3 has "oops"'),
        (b"total,prompt\n9,1\n8,2\n7,2\n3", "line 5 has 1 values.*truncated"),
        (b"energy,psd\n100,0.2\n200,0.3\n", "PSD.*tail over total"),
        (b"1,2,3\n4,5,6\n", "not clear which columns"),
        (b"total,fraction\n100,83\n200,85\n", "not a ratio"),
        ("total,prompt\n1,1\n".encode("utf-16"), "UTF-8"),
        (b"total,prompt\noops,1\n2,1\n3,2\n4,3\n", 'line 2 has "oops"'),
        (b"", "empty"),
        (b"just words\nand more\n", "no rows of numbers"),
    ],
)
def test_unclear_text_names_the_cause(content, words, tmp_path):
    (tmp_path / "run.csv").write_bytes(content)
    with pytest.raises(DataError, match=words):
        read_events(tmp_path / "run.csv")


@pytest.mark.parametrize(
    "roles",
    [("total", "fraction"), ("total", "tail_fraction"), ("total", "late"), ("late", "prompt"), ("late", "fraction")],
)
def test_any_pair_of_columns_also_one_to_a_file(roles, tmp_path):
    values = {
        "total": TOTAL,
        "prompt": PROMPT,
        "late": TOTAL - PROMPT,
        "fraction": PROMPT / TOTAL,
        "tail_fraction": 1 - PROMPT / TOTAL,
    }
    paths = [tmp_path / f"{index}.npy" for index in (0, 1)]
    for path, role in zip(paths, roles, strict=True):
        np.save(path, values[role])
    assert_standard(read_events(paths, **{role: index for index, role in enumerate(roles)}))


def test_a_run_in_parts_and_a_calibration(tmp_path):
    (tmp_path / "a.CSV").write_text("BOARD;CHANNEL;TIMETAG;ENERGY;ENERGYSHORT;FLAGS\n" + compass_csv(ROWS[:4]))
    (tmp_path / "a_1.CSV").write_text(compass_csv(ROWS[4:]))
    parts = [tmp_path / "a.CSV", tmp_path / "a_1.CSV"]
    assert_standard(read_events(parts))
    events = read_events(parts, gain=2, offset=5)
    np.testing.assert_allclose([events.total, events.prompt / events.total], [2 * TOTAL + 5, PROMPT / TOTAL])


def test_every_dropped_event_is_counted_and_channels_need_a_choice(tmp_path):
    path = tmp_path / "run.bin"
    path.write_bytes(compass_bin([*ROWS, (0, 5), (9, 9)], flags=(0x80, 0x8000, 0x8, 0x400, 0, 0x4000, 0, 0)))
    assert read_events(path).dropped == {"saturated": 2, "piled up": 1, "fake": 1, "non-positive total": 1}
    path.write_bytes(compass_bin(ROWS, channels=(2, 5)))
    with pytest.raises(DataError, match=r"2 \(3 events\), 5 \(3 events\)"):
        read_events(path)
    assert read_events(path, channel=5).total.tolist() == TOTAL[1::2].tolist()


@pytest.mark.parametrize(
    ("content", "words"), [(b"\xe5\xca", "empty CoMPASS channel"), (b"\0" * 48, "older, headerless")]
)
def test_compass_files_without_events_or_header(content, words, tmp_path):
    (tmp_path / "run.BIN").write_bytes(content)
    with pytest.raises(DataError, match=words):
        read_events(tmp_path / "run.BIN")


def test_files_cannot_run_code_or_point_at_other_files(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    (tmp_path / "private").write_bytes(TOTAL.tobytes())
    with pytest.importorskip("h5py").File(tmp_path / "pointer.h5", "w") as file:
        for name in ("total", "prompt"):
            file.create_dataset(name, (6,), TOTAL.dtype, external=[(tmp_path / "private", 0, TOTAL.nbytes)])
    for name in ("objects.npy", "pointer.h5"):
        with pytest.raises(DataError):
            read_events(tmp_path / name)


def test_too_many_events_are_refused_before_reading(tmp_path):
    with pytest.raises(DataError, match="limit"):
        read_events(write("ade", tmp_path / "run.ade"), max_events=5)


@pytest.mark.parametrize(
    "text",
    [
        "10\t0.5\n20.5\t1",
        "10, 0.5\r\n\r\n20.5, 1,\r\n",
        "Ar-39 spectrum\nenergy;density\n10;0,5\n20,5;1\n;",
        "# keV density\n  20.5 1\n  10   5e-1",
        '"10"\t"0,5"\n"20,5"\t"1"',
        "p_z,p_symbol,bin_en,dn_de,unc_dn_de\n18,Ar,10,0.5,0.1\n18,Ar,20.5,1,0.1",
    ],
)
def test_curves_read_the_same(text):
    assert psdcore.parse_curve(text).as_curve() == {"kind": "table", "x": [10, 20.5], "y": [0.5, 1]}


def test_bins_become_a_histogram():
    expected = {"kind": "histogram", "edges": [0, 2, 6], "counts": [6, 4]}
    assert psdcore.parse_curve(psdcore.format_curve((0, 2, 6), (6, 4))).as_prior() == expected
    assert (
        psdcore.parse_curve("#: name: a, b\n$E$,$E$ LOW,$E$ HIGH,dN/dE,stat +\n1,0,2,3,1\n4,2,6,1,1\n").as_prior()
        == expected
    )


def test_the_measured_files(shared_data):
    plastic = read_events(shared_data / "plastic-cf252.ade")
    assert plastic.dropped["saturated"] == 857 and len(plastic) + sum(plastic.dropped.values()) == 91_952
    assert np.count_nonzero(plastic.prompt > plastic.total) > 3900
    americium = read_events(shared_data / "compass" / "am241_spectrum.csv")
    assert (len(americium), np.count_nonzero(americium.prompt > americium.total)) == (116_596, 6644)
    assert read_events(sorted((shared_data / "compass").glob("Data_CH4*.CSV"))).total[[0, -1]].tolist() == [1727, 1498]
    assert read_events(shared_data / "compass" / "compass_test_data.BIN", channel=1).dropped["in other channels"] == 51
    with pytest.raises(DataError, match="not a ratio"):
        read_events(shared_data / "ne213-adc.root", total="ea", fraction="psd")
    assert psdcore.read_curve(shared_data / "ar39.csv").x.size == 566
    assert psdcore.read_curve(shared_data / "hepdata-layout.csv").as_prior()["edges"][:2] == [0, 0.004]


@pytest.mark.parametrize("first", ["n/a", "", "#REF!", "０．０"])
def test_a_faulty_first_row_is_not_taken_for_a_heading(first):
    with pytest.raises(DataError, match="The table"):
        psdcore.parse_curve(f"energy,density\n{first},5\n1,4\n2,3\n3,2")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block", [7, 64, 1000])
def test_no_line_is_lost_or_split_between_blocks(ending, block, tmp_path, monkeypatch):
    monkeypatch.setattr("psdcore.data.readers.text._BLOCK", block)
    totals = np.arange(100, 400)
    path = tmp_path / "run.csv"
    path.write_bytes(ending.join(["total,prompt", *(f"{total},{total / 4}" for total in totals)]).encode())
    events = psdcore.read_events(path)
    assert events.total.tolist() == totals.tolist() and events.prompt.tolist() == (totals / 4).tolist()
