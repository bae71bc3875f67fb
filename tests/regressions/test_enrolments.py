"""Enrolments are lost."""

import subprocess
import sys

import pytest

import voxatom
from voxatom.models import model as models


def test_they_outlast_a_restart_an_added_recording_and_a_new_built_in_model(
    examples, small_model, tmp_path, monkeypatch
):
    path, test = tmp_path / "voices.db", voxatom.as_source(examples / "john-2.opus", start=5)
    command = [sys.executable, "-m", "voxatom", "enroll", "john", examples / "john-1.opus", "--gallery", path]
    subprocess.run(command, check=True, capture_output=True)
    before = voxatom.Gallery(path).verify("john", test)
    assert before.decision == "accept"

    monkeypatch.setattr(models, "built_in", lambda: voxatom.load(small_model))
    upgraded = voxatom.Gallery(path)
    assert upgraded.verify("john", test).llr == pytest.approx(before.llr)
    upgraded.enroll("john", voxatom.as_source(examples / "john-2.opus", end=5))
    assert len(voxatom.Gallery(path).speaker("john").recordings) == 2
    assert voxatom.Gallery(path).verify("john", test).decision == "accept"
