import os

import pytest

from sldal import InputError
from sldal.files import write


def test_a_file_that_excel_has_locked_is_named_and_kept(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    write(tmp_path / "records.csv", "old")
    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(InputError, match=r"records\.csv.*Excel.*Close it"):
        write(tmp_path / "records.csv", "new")
    with pytest.raises(InputError, match="another out_dir"):
        write(tmp_path / "other.csv", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
