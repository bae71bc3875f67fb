import io
import json
import re
import subprocess
import sys
import tempfile

import av
import numpy as np
import pytest
import soundfile
import soxr

import voxatom


def wav(samples, rate=16000, **options):
    content = io.BytesIO()
    soundfile.write(content, samples, rate, **{"format": "WAV"} | options)
    return content.getvalue()


def encoded(samples, container, codec):
    content = io.BytesIO()
    with av.open(content, "w", format=container) as file:
        stream = file.add_stream(codec, 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(soxr.resample(samples, 16000, 48000)[None], "flt", "mono")
        frame.sample_rate = 48000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()


@pytest.fixture(scope="module")
def john(examples):
    return soundfile.read(examples / "john-2.opus", dtype="float32", frames=128_000)[0]


def verify(client, content, **fields):
    return client.post("/verify", data={"name": "john"} | fields, files={"audio": ("clip", content)})


def as_json(answer):
    return json.loads(json.dumps(answer.to_dict()))


def test_answers_are_the_librarys(client, clip):
    (_, first), (_, second), gallery = clip("john-1"), clip("john-2"), client.gallery
    assert verify(client, second, prior=0.5).json() == as_json(gallery.verify("john", second, prior=0.5))
    found = client.post("/identify", data={"top": 1}, files={"audio": clip("john-2")}).json()
    assert found == as_json(gallery.identify(second, top=1)) and found["speaker"] == "john"
    compared = client.post("/compare", files={"first": clip("john-1"), "second": clip("john-2")}).json()
    assert compared == as_json(voxatom.compare(first, second, model=gallery.model))
    assert verify(client, second, name="nobody").json()["decision"] == "not_enrolled"


def test_enrol_list_and_remove(serve, clip):
    client, name = serve(), "../Zoë & <b>/?#"
    assert client.get("/speakers").json() == []
    both = [("audio", clip("lj-1")), ("audio", clip("lj-2"))]
    enrolled = client.post("/enroll", data={"name": name}, files=both).json()
    assert (enrolled["name"], enrolled["added"]) == (name, 2)
    first = enrolled["recordings"][0]
    assert (first["label"], first["has_audio"]) == ("lj-1.opus", False)
    stranger = {"audio": clip("john-1")}
    refused = client.post("/enroll", data={"name": name}, files=stranger)
    assert refused.status_code == 409
    (objection,) = refused.json()["objections"]
    assert (objection["cause"], objection["recording"]) == ("unproven", "john-1.opus")
    forced = client.post("/enroll", data={"name": name, "force": True}, files=stranger).json()
    client.delete("/speakers", params={"name": name, "recording": forced["recordings"][2]["id"]})
    for slip in ({"recordings": "1"}, {"recording": ""}):
        assert client.delete("/speakers", params={"name": name} | slip).is_client_error
    assert client.get("/speakers").json()[0]["recordings"] == enrolled["recordings"]
    assert [client.delete("/speakers", params={"name": name}).status_code for _ in range(2)] == [204, 404]


def test_speakers_are_searched_and_paged(client):
    def found(**query):
        response = client.get("/speakers", params=query)
        return [speaker["name"] for speaker in response.json()], int(response.headers["x-total-count"])

    assert found() == (["john", "lj"], 2) and found(offset=1, limit=5) == (["lj"], 2)
    assert found(search="OH") == (["john"], 1) and found(search="j", limit=1) == (["john"], 2)


def test_kept_audio_is_fetched_under_a_new_name(serve, client, john):
    keeping = serve(keep_audio=True)
    enrolled = keeping.post("/enroll", data={"name": "jon", "end": 3}, files={"audio": wav(john)}).json()
    assert keeping.patch("/speakers", params={"name": "jon", "to": "john"}).status_code == 204
    kept = keeping.get("/audio", params={"name": "john", "recording": enrolled["recordings"][0]["id"]})
    np.testing.assert_allclose(soundfile.read(io.BytesIO(kept.content))[0], john[:48_000], atol=1e-4)

    not_kept = {"name": "john", "recording": client.gallery.speaker("john").recordings[0].id}
    assert client.get("/audio", params=not_kept).status_code == 404
    assert client.patch("/speakers", params={"name": "lj", "to": "john"}).status_code == 409


@pytest.mark.parametrize(
    "save",
    [
        lambda samples: wav(soxr.resample(samples, 16000, 44100), 44100, subtype="PCM_24"),
        lambda samples: wav(np.column_stack([samples, samples]), subtype="FLOAT"),
        lambda samples: wav(samples, subtype="ULAW", format="NIST"),
        lambda samples: wav(samples, format="FLAC"),
        lambda samples: wav(samples, format="OGG"),
        lambda samples: encoded(samples, "mp3", "mp3"),
        lambda samples: encoded(samples, "mp4", "aac"),
        lambda samples: encoded(samples, "webm", "libopus"),
    ],
    ids=["wav", "stereo", "sphere", "flac", "ogg", "mp3", "m4a", "webm"],
)
def test_any_container_is_taken(client, john, save):
    assert verify(client, save(john)).json()["decision"] == "accept"


def test_a_channel_and_a_span_are_chosen(client, john, examples):
    call = wav(np.column_stack([soundfile.read(examples / "lj-2.opus", frames=len(john))[0], john]))
    assert (mixed := verify(client, call)).status_code == 422 and "channel" in mixed.json()["detail"]
    assert [verify(client, call, channel=side).json()["decision"] for side in "AB"] == ["reject", "accept"]
    assert verify(client, call, channel=1, start=1, end=4).json()["speech_seconds"][1] <= 3
    assert verify(client, wav(john), channel="", start="", end="", spans="").json()["decision"] == "accept"
    spans = json.dumps([{"channel": "A", "end": 3}, {"channel": "B", "start": 2}])
    both = client.post("/compare", data={"spans": spans}, files={"first": call, "second": call}).json()
    assert both["decision"] == "reject" and both["speech_seconds"][0] <= 3 < both["speech_seconds"][1]


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        (b"", {}, "empty"),
        (b"RIFF" + bytes(99), {}, "clip"),
        (wav(np.ones(9000) / 2)[:9000], {}, "truncated"),
        (wav(np.full(9000, np.nan), subtype="FLOAT"), {}, "NaN"),
        (wav(np.zeros(9000)), {"name": " "}, "name"),
        (wav(np.zeros(9000)), {"prior": "nan"}, "prior"),
        (wav(np.zeros(9000)), {"prior": 1e-320, "miss_cost": 1e-320}, "prior"),
        (wav(np.zeros(9000)), {"miss_cost": 1e-300, "false_alarm_cost": 1e300}, "cost"),
        (wav(np.zeros(9000)), {"priors": 0.5}, "priors"),
        (wav(np.zeros(9000)), {"channel": "left"}, "not a channel"),
        (wav(np.zeros(9000)), {"start": 5}, "ends"),
        (wav(np.zeros(9000)), {"name": ["lj", "john"]}, '"name" is given 2 times'),
        (wav(np.zeros(9000)), {"prior": ["0.001", "0.5"]}, '"prior" is given 2 times'),
        (wav(np.zeros(9000)), {"spans": "[{}, {}]"}, "one item for each recording"),
        (wav(np.zeros(9000)), {"spans": "[{}]", "end": 1}, "either"),
        (wav(np.zeros(9000)), {"spans": '[{"stop": 1}]'}, "stop"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_cause(client, content, fields, cause):
    response = verify(client, content, **fields)
    assert response.status_code == 422 and cause in response.json()["detail"]


def test_no_field_is_overlooked(client, clip):
    two, claim = [("audio", clip("lj-2")), ("audio", clip("john-2"))], {"name": "john"}
    for response, cause in [
        (client.post("/verify", data=claim, files=two), '"audio" is given 2 times'),
        (client.post("/verify?prior=0.001", data=claim, files=two[:1]), "in the form"),
        (client.delete("/speakers?name=nobody&name=lj"), '"name" is given 2 times'),
    ]:
        assert response.status_code == 422 and cause in response.json()["detail"]
    assert "lj" in client.gallery


def test_audio_is_never_a_path_or_a_playlist(client, john, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "john.wav").write_bytes(wav(john))  # opening it would give an accept
    assert client.post("/verify", data={"name": "john", "audio": "john.wav"}).status_code == 422
    for name, text in {
        "john.wav": "john.wav",
        "list.ffconcat": "ffconcat version 1.0\nfile john.wav\n",
        "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\n{tmp_path}/john.wav\n#EXT-X-ENDLIST\n",
    }.items():
        response = client.post("/verify", data={"name": "john"}, files={"audio": (name, text.encode())})
        assert response.status_code == 422 and "not audio" in response.json()["detail"]


def test_a_large_upload_stays_off_the_disk(client, john, monkeypatch):
    monkeypatch.delattr(tempfile.SpooledTemporaryFile, "rollover")
    assert verify(client, wav(np.tile(john, 3), subtype="DOUBLE")).json()["decision"] == "accept"


def test_a_damaged_gallery_is_reported(serve):
    client = serve()
    client.gallery.path.write_bytes(bytes(5000))
    assert (response := client.get("/speakers")).status_code == 503 and "damaged" in response.text


def test_the_pages_need_nothing_from_elsewhere(client):
    for page in ("/", "/docs"):
        links = re.findall(r'(?:src|href)="([^"]+)"', client.get(page).text)
        assert len(links) >= 3 and not any("//" in link for link in links)
        assert all(client.get(link).is_success for link in links if not link.startswith("data:"))


def test_schemathesis_finds_no_fault(serve, clip, tmp_path):
    client = serve()
    client.post("/enroll", data={"name": "john"}, files={"audio": clip("john-1")})
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json"]
    command += ["-H", f"Authorization: Bearer {client.token}", "--checks", checks, "--phases", "fuzzing"]
    run = subprocess.run([*command, "-n", "15", "--seed", "1"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "Tested: 10" in run.stdout, run.stdout + run.stderr


def test_a_conversation_is_diarized_and_one_voice_is_chosen(client, conversation):
    files = {"audio": ("talk.wav", conversation.read_bytes())}
    found = client.post("/diarize", files=files).json()
    assert found["recording"] == "talk" and [voice["name"] for voice in found["voices"]] == ["lj", "john"]
    assert len(client.post("/diarize", files=files, data={"speakers": 1}).json()["voices"]) == 1
    judged = client.post("/diarize", files=files, data={"judge": True}).json()["voices"]
    assert [voice["name"] for voice in judged] == ["lj", "john"] and judged[0]["choice"].endswith("/4")
    for fields in {"speakers": 0}, {"model": "other.voxatom"}:
        assert client.post("/diarize", files=files, data=fields).status_code == 422
    for fields, decision in (
        ({}, "inconclusive"),
        ({"voice": 2}, "accept"),
        ({"spans": '[{"voice": 2}]'}, "accept"),
    ):
        assert (
            client.post("/verify", files=files, data={"name": "john"} | fields).json()["decision"] == decision
        )
