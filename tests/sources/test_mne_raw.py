import mne
import numpy as np
import pytest

from streamopn.model.errors import SourceError
from tests.sources.reading import assert_resumes, read

MICROVOLTS = np.random.default_rng(0).normal(0, 20, (1000, 3))


def make_raw(first_samp=0):
    codes = np.zeros(1000)
    codes[[200, 201, 700]] = 3, 3, 9
    info = mne.create_info(["Fz", "Cz", "VEOG", "STI 014"], 100, ["eeg", "eeg", "eeg", "stim"])
    raw = mne.io.RawArray([*MICROVOLTS.T / 1e6, codes], info, first_samp, verbose="error")
    return raw.set_annotations(mne.Annotations([1.5], [2], ["eyes closed"]))


def test_a_raw_object():
    found = read(make_raw(first_samp=4321))
    assert found.values == pytest.approx(MICROVOLTS)
    assert (found.info.kinds, found.info.units) == (("eeg", "eeg", "eog"), ("µV",) * 3)
    assert found.markers == [(150, "eyes closed", 2), (200, "3", 0), (700, "9", 0)]
    assert_resumes(make_raw(), [150, 200, 201, 202])


@pytest.mark.parametrize("name", ["a_raw.fif", "a_raw.fif.gz", "a.set"])
def test_files(tmp_path, name, capsys):
    raw = make_raw().pick(["Fz", "Cz"])
    (raw.export if name.endswith(".set") else raw.save)(tmp_path / name, verbose="error")
    found = read(tmp_path / name)
    assert found.values == pytest.approx(MICROVOLTS[:, :2], rel=1e-6)
    assert (found.info.name, found.markers) == (name.split(".")[0], [(150, "eyes closed", 2)])
    assert not capsys.readouterr().out


def test_bad_channels_are_set_aside_until_asked_for():
    raw = make_raw()
    raw.info["bads"] = ["Cz"]
    assert read(raw).info.channels == ("Fz", "VEOG")
    assert read(raw, channels="cz,sti*").values.max(axis=0) == pytest.approx([MICROVOLTS[:, 1].max(), 9])


def test_joins_are_breaks_and_skips_are_gaps():
    raw = mne.concatenate_raws([make_raw(), make_raw()], verbose="error")
    raw.annotations.append(4, 1, "BAD_ACQ_SKIP")
    found = read(raw)
    assert (found.breaks, found.gaps) == ([1000], [(400, 100)])


def test_a_damaged_file_gets_one_line(tmp_path):
    (tmp_path / "a.vhdr").write_text("<html>")
    with pytest.raises(SourceError, match=r"cannot read .* as a \.vhdr recording"):
        read(tmp_path / "a.vhdr")
