"""Every layout of waveforms gives the same integrals, and a damaged file a clear error."""

import numpy as np
import pytest

import psdcore
from psdcore import ChoiceError, DataError, PsdError, ScenarioError, read_events, read_waveforms

from .test_reading_digitizers import saved
from .waveform_files import WRITERS, compass, compass_text, lh5, wavedump, wavedump_text

SAMPLES = psdcore.simulate_waveforms(120, record_length=128).samples


def totals(source, **options):
    return read_waveforms(source, **{"sample_time": 2} | options).integrate(20, 100).total


def written(folder, name):
    WRITERS[name](folder / name, SAMPLES)
    return folder / name, {"record_length": 128} if name.startswith("wave0") else {}


@pytest.mark.parametrize("name", WRITERS)
def test_each_layout_gives_the_same_integrals(tmp_path, name):
    path, options = written(tmp_path, name)
    assert psdcore.holds_waveforms(path)
    np.testing.assert_array_equal(totals(path, **options), totals(SAMPLES))


@pytest.mark.parametrize("name", WRITERS)
def test_damage_gives_an_error_or_nearly_the_same_events(tmp_path, name):
    (path, options), rng = written(tmp_path, name), np.random.default_rng(0)
    whole = path.read_bytes()
    with pytest.raises(DataError, match=name):
        totals(saved(path, whole[: len(whole) * 2 // 3 + 7]), **options)
    for trial in range(12):
        content, at = bytearray(whole), rng.integers(len(whole) if trial % 2 else 40)
        content[at : at + rng.choice([1, 4, 9])] = rng.bytes(rng.choice([0, 1, 4, 9]))
        try:
            found = totals(saved(tmp_path / f"{trial}{name}", bytes(content)), **options)
        except PsdError:
            continue
        assert np.median(found) == pytest.approx(np.median(totals(SAMPLES)), rel=0.1)


@pytest.mark.parametrize(("kind", "scale"), [("u1", 64), ("<f4", 4)])
def test_wavedump_from_boards_of_8_bits_and_of_floats(tmp_path, kind, scale):
    samples = (SAMPLES / scale).astype(kind)
    np.testing.assert_array_equal(totals(saved(tmp_path / "run.dat", wavedump(samples))), totals(samples))


def test_parts_and_channels_of_other_lengths(tmp_path):
    first, rest = compass(SAMPLES[:50], channels=(3, 5)), compass(SAMPLES[50:], header=False, channels=(3, 5))
    parts = [saved(tmp_path / "run.BIN", first), saved(tmp_path / "run_1.BIN", rest)]
    events = read_waveforms(parts, sample_time=2, channel="0:3").integrate(20, 100)
    np.testing.assert_array_equal(events.total, totals(SAMPLES))
    assert events.dropped["in other channels"] == 120
    with pytest.raises(DataError, match=r"choose one.*3 \(120 events\), 5 \(120 events\)"):
        totals(parts)
    with pytest.raises(DataError, match='there is no "4"'):
        totals(parts, channel=4)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeffAmBe, 5 May\n\n" + text.replace("\n", ";\n\n"),
        lambda text: text.replace(";", ", "),
        lambda text: text.replace(";", "\t").rstrip(),
        lambda text: "\n".join('"' + line.replace(";", '";"') + '"' for line in text.splitlines()),
    ],
)
def test_compass_text_as_people_save_it(tmp_path, change):
    path = saved(tmp_path / "run.csv", change(compass_text(SAMPLES).decode()))
    np.testing.assert_array_equal(totals(path), totals(SAMPLES))


def test_what_is_missing_is_asked_for(tmp_path):
    with pytest.raises(ScenarioError, match="sample_time: is needed"):
        read_waveforms(SAMPLES)
    with pytest.raises(ScenarioError, match="record_length: is needed"):
        totals(written(tmp_path, "wave0.dat")[0])
    with pytest.raises(ScenarioError, match=r"total: is 400 ns, but most records end 15\d ns after"):
        read_waveforms(SAMPLES, sample_time=2).integrate(20, 400)
    with pytest.raises(DataError, match="no baseline"):
        totals(SAMPLES[:, 48:])
    with pytest.raises(DataError, match="flat"):
        totals(np.full((20, 100), 8000))
    with pytest.raises(DataError, match='line 2 has the sample "x'):
        totals(saved(tmp_path / "run.csv", compass_text(SAMPLES).replace(b";15", b";x", 1)))
    with pytest.raises(DataError, match="line 2 is no CoMPASS record"):
        totals(saved(tmp_path / "run.csv", compass_text(SAMPLES).replace(b"\n0;", b"\nn/a;", 1)))
    with pytest.raises(DataError, match="without thousands separators"):
        totals(saved(tmp_path / "run.csv", compass_text(SAMPLES).replace(b";14", b";14.")))
    with pytest.raises(DataError, match="line 135 starts a record before the last has its 128 samples"):
        totals(saved(tmp_path / "run.txt", wavedump_text(SAMPLES).replace(b"8000\n", b"8000", 1)))
    assert not psdcore.holds_waveforms(saved(tmp_path / "events.csv", "total,prompt\n5,4\n"))


def test_lh5_gives_its_sample_time_and_a_choice_of_tables(tmp_path):
    lh5(path := tmp_path / "run.lh5", SAMPLES)
    assert read_waveforms(path).sample_time == 2
    with pytest.raises(ScenarioError, match="the file gives 2 ns"):
        totals(path, sample_time=4)
    other = tmp_path / "two.lh5"
    lh5(other, SAMPLES)
    with pytest.importorskip("h5py").File(other, "a") as file:
        file["ch2/raw/waveform/values/encoded_data/flattened_data"] = np.zeros(9, np.uint8)
    with pytest.raises(ChoiceError, match="ch1/raw/waveform, ch2/raw/waveform"):
        totals(other)
    with pytest.raises(DataError, match="LEGEND's own codecs"):
        totals(other, table="ch2/raw/waveform")
    np.testing.assert_array_equal(totals(other, table="/ch1/raw/waveform"), totals(SAMPLES))


def test_progress_can_stop_the_reading(tmp_path):
    def stop(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        read_waveforms(written(tmp_path, "run.dat")[0], sample_time=2).integrate(20, 100, progress=stop)


def test_totals_follow_the_boards_own(shared_data):
    path = shared_data / "waveforms" / "compass1-gamma.bin"
    run = read_waveforms(path, sample_time=4)
    events, own = run.integrate(24, 200), psdcore.open_run(path)[0].load([3], lambda _: None)[0]
    unclipped = own[events.kept] < 4095
    assert run.polarity == "negative"
    assert unclipped.sum() > len(read_events(path)) - 20
    assert np.corrcoef(events.total[unclipped], own[events.kept][unclipped])[0, 1] > 0.999
    with pytest.raises(psdcore.OneBandError):
        psdcore.gate_map(run.sample())


@pytest.mark.parametrize(
    ("pattern", "options", "polarity", "least"),
    [
        ("waveforms/stng-100.npy", {}, "positive", 98),
        ("waveforms/wavedump-sipm.dat", {}, "positive", 35),
        ("compass/compass_test_data.BIN", {"channel": 0}, "positive", 51),
        ("compass/Data_CH4*", {}, "negative", 7),
    ],
)
def test_other_measured_waveforms(shared_data, pattern, options, polarity, least):
    run = read_waveforms(sorted(shared_data.glob(pattern)), sample_time=1, **options)
    assert run.polarity == polarity
    assert len(run.integrate(20, 120)) >= least
