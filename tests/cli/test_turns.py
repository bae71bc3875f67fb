from pathlib import Path

from voxatom.models.names import BUILT_IN


def test_eval_gives_the_diarization_error_rate(run):
    Path("key.rttm").write_text("SPEAKER a 1 0 10 <NA> <NA> ann <NA> <NA>\n")
    Path("found.rttm").write_text("SPEAKER a 1 3 7 <NA> <NA> x <NA> <NA>\n")
    assert "30.00%" in run("eval", "found.rttm", "--key", "key.rttm").out
    assert run("eval", "found.rttm", "--key", "key.rttm", "--collar", 1, "--json").json["der"] == 0.25
    assert "--key" in run("eval", "found.rttm", exits=2).err
    assert ".rttm" in run("eval", "scores.tsv", "--collar", 1, exits=2).err


def test_a_voice_is_listed_enrolled_and_then_named(run, conversation, examples):
    assert "2 voices" in run("diarize", conversation).out
    assert "/4" in run("diarize", conversation, "--model", BUILT_IN).out
    assert "--voice 1" in run("enroll", "john", conversation, "--gallery", "g.db", exits=2).err
    run("enroll", "john", conversation, "--voice", 2, "--gallery", "g.db")
    found = run("diarize", conversation, "--gallery", "g.db", "--out", "talk.rttm", "--json").json
    assert [voice["name"] for voice in found["voices"]] == [None, "john"]
    assert run("eval", "talk.rttm", "--key", "talk.rttm", "--json").json["der"] == 0
    assert "--voice 1" in run("identify", conversation, "--gallery", "g.db", exits=1).out
    assert (
        "Write a file for each" in run("diarize", conversation, conversation, "--out", "b.rttm", exits=2).err
    )

    run(
        "compare",
        conversation,
        examples / "john-1.opus",
        "--voice",
        2,
        "--voice",
        "all",
        "--report",
        "r.html",
    )
    assert "--voice=2 --voice=all" in Path("r.html").read_text()
