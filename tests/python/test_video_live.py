"""Streams from loopback servers, and a camera that a preloaded library plays."""

import itertools
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from capi import BUILD, CANCELLED, FORMAT, IO, NOT_FOUND, UNSUPPORTED, FoveaError, lib
from pictures import encode, notes, refused
from PIL import Image
from streams import free_port, http, rtsp, sending, serving, stall
from videos import LIVE_NEVER, PROGRESS, Video, ffmpeg, make_video, number_of, numbered

LOW_DELAY = "-c:v", "libx264", "-pix_fmt", "yuv420p", "-tune", "zerolatency", "-g", 5


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Fifty numbered frames, in several containers."""
    folder = tmp_path_factory.mktemp("clips")
    first = make_video(folder / "a.ts", numbered(50), *LOW_DELAY, "-threads", 1)
    copies = [("-c", "copy", folder / f"a.{kind}") for kind in ("h264", "flv")]
    ffmpeg("-i", first, *sum(copies, ()), "-c", "copy", "-movflags", "faststart", folder / "a.mp4")
    return {path.suffix[1:]: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)


def test_a_slow_reader_gets_the_newest_frame_and_the_count_of_the_rest(clips):
    left = threading.Event()

    def end(connection):
        connection.shutdown(socket.SHUT_WR)
        stall(connection)

    with (
        serving(sending(clips["ts"], end), lambda _: left.set()) as address,
        Video(f"tcp://{address}") as video,
    ):
        assert video.state.live and left.wait(30)
        assert number_of(next(video)) == 49
        state = video.state
        assert (state.frame_index, state.dropped, state.seconds) == (49, 49, pytest.approx(49 / 25))


@pytest.mark.parametrize("breaks_by", [lambda _: None, stall], ids=["closing", "stalling"])
def test_reconnecting(clips, breaks_by):
    sessions = sending(clips["ts"], breaks_by), lambda _: None, sending(clips["ts"])
    seen = []
    with serving(*sessions) as address, notes() as said:
        video = Video(f"tcp://{address}", timeout_seconds=0.5, reconnect_seconds=1)
        with refused(IO, "no new connection in 1 seconds: .*refused"):
            seen.extend((number_of(frame), video.state) for frame in video)
    states = [state for _, state in seen]
    assert (seen[-1][0], states[-1].reconnections) == (49, 1)
    assert len(seen) + states[-1].dropped == states[-1].frame_index + 1 >= 97
    assert all(a.seconds < b.seconds for a, b in itertools.pairwise(states))
    assert [note.rsplit(" ", 1)[1] for note in said] == [
        "reconnecting",
        "reconnected",
        "reconnecting",
    ]


def test_a_broadcast_that_has_become_a_recording_is_not_played_again(clips):
    recording = http(clips["mp4"], Content_Length=len(clips["mp4"]))
    with serving(http(clips["ts"]), recording, recording) as address:
        video = Video(f"http://{address}/a", reconnect_seconds=5)
        assert len(list(video)) <= 50
        assert video.state.frame_index == 49


def test_a_stream_that_is_not_live_gives_every_frame_and_ends(clips):
    with serving(sending(clips["ts"])) as address:
        video = Video(f"tcp://{address}", live=LIVE_NEVER)
        assert [number_of(frame) for frame in video] == list(range(50))


@pytest.mark.parametrize("kind", ["mp4", "ts"])
def test_a_file_on_a_web_server_is_not_live(clips, kind):
    file = clips[kind]
    sessions = http(file, Content_Length=len(file)), http(file[:-300], Content_Length=len(file))
    with serving(*sessions) as address:
        video = Video(f"HTTP://{address}/a")
        assert not video.state.live and [number_of(frame) for frame in video] == list(range(50))
        with pytest.raises(FoveaError, match=r"reading failed|truncated"):
            list(Video(f"http://{address}/a"))


def test_a_web_camera_of_jpeg_frames():
    files = [encode(Image.fromarray(frame), "JPEG") for frame in numbered(30)]
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
    content = b"".join(part % (len(file), file) for file in files)
    with serving(http(content, Content_Type="multipart/x-mixed-replace;boundary=frame")) as address:
        video, numbers = Video(f"http://{address}/video", reconnect_seconds=0), []
        with refused(IO, "after"):
            numbers.extend(number_of(frame) for frame in video)
    assert video.state.live and numbers[-1] == video.state.frame_index == 29


def test_rtsp_logs_in_and_can_be_cancelled_from_another_thread(clips):
    with serving(rtsp(clips["h264"], "admin:secret")) as address:
        video = Video(f"rtsp://admin:secret@{address}/main?token=secret", timeout_seconds=60)
        assert (video.state.live, video.state.name) == (True, f"rtsp://{address}/main...")
        while number_of(next(video)) < 48:
            pass
        threading.Timer(0.1, lib.fv_video_cancel, [video]).start()
        with video, refused(CANCELLED, "cancelled"):
            list(video)


@pytest.mark.parametrize(
    ("kind", "served", "asked"),
    [
        (socket.SOCK_DGRAM, ("mpegts", "udp://{}?pkt_size=1316"), "udp://{}?localaddr=127.0.0.1"),
        (socket.SOCK_DGRAM, ("mpegts", "srt://{}?mode=listener"), "srt://{}"),
        (socket.SOCK_STREAM, ("flv", "-listen", "1", "rtmp://{}/live/a"), "rtmp://{}/live/a"),
    ],
    ids=["udp", "srt", "rtmp"],
)
def test_other_protocols(clips, kind, served, asked, tmp_path, capfd):
    address = f"127.0.0.1:{free_port(kind)}"
    (tmp_path / "a.flv").write_bytes(clips["flv"])
    command = [
        "ffmpeg",
        "-v",
        "quiet",
        "-nostdin",
        "-re",
        "-stream_loop",
        "-1",
        "-i",
        tmp_path / "a.flv",
    ]
    command += [
        "-c",
        "copy",
        "-map_metadata",
        "-1",
        "-f",
        *(word.format(address) for word in served),
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            with when_it_is_up(asked.format(address)) as video:
                seen = [(number_of(next(video)), video.state.frame_index) for _ in range(3)]
                assert video.state.live
        finally:
            server.kill()
    assert len({(number - index) % 50 for number, index in seen}) == 1
    assert capfd.readouterr() == ("", "")


def when_it_is_up(address):
    for _ in range(300):
        try:
            return Video(address)
        except FoveaError as error:
            assert "refused" in error.message or "Input/output" in error.message
            time.sleep(0.1)
    raise TimeoutError(address)


def test_a_first_connection_that_fails_is_an_error(clips):
    sessions = http(b"", "404 Not Found"), stall, rtsp(clips["h264"], "admin:secret"), stall
    with serving(*sessions) as address:
        with refused(NOT_FOUND, "404"):
            Video(f"http://{address}/a")
        with refused(IO, "timed out"):
            Video(f"tcp://{address}", timeout_seconds=0.2)
        with refused(IO, "401"):
            Video(f"rtsp://admin:wrong@{address}/")
        calls = iter([True] * 3)
        with refused(CANCELLED, "cancelled"):
            Video(
                f"tcp://{address}",
                timeout_seconds=600,
                progress=PROGRESS(lambda *_: next(calls, False)),
            )
    with refused(UNSUPPORTED, "must begin with"):
        Video("gopher://127.0.0.1/")


@pytest.mark.parametrize(
    "form",
    [
        "rtsp://user:secret@{}/a",
        "http://user:x@secret@{}/a",
        "http://{}/a?user=a@b.c&key=secret",
        "rtsp://{}/user=admin&password=secret",
        "rtmp://user:secret@{}/a/b",
        "nothing://user:secret@{}/",
    ],
)
def test_credentials_are_never_shown(form, capfd):
    with serving(lambda _: None) as address, pytest.raises(FoveaError) as caught:
        Video(form.format(address))
    assert "://" in caught.value.message and "secret" not in caught.value.message
    assert capfd.readouterr() == ("", "")


def test_a_playlist_stays_on_its_side(clips, tmp_path):
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
    (tmp_path / "a.ts").write_bytes(clips["ts"])
    (tmp_path / "near.m3u8").write_text(playlist.format("a.ts"))
    assert len(list(Video(tmp_path / "near.m3u8"))) == 50

    visits = []
    with serving(visits.append) as address:
        (tmp_path / "far.m3u8").write_text(playlist.format(f"http://{address}/a.ts"))
        with refused(UNSUPPORTED, "names an address"):
            Video(tmp_path / "far.m3u8")
    assert not visits
    to_disk = playlist.format(f"file://{tmp_path}/a.ts").encode()
    with (
        serving(http(to_disk, Content_Type="application/vnd.apple.mpegurl")) as address,
        refused(FORMAT, "cannot be opened"),
    ):
        Video(f"http://{address}/a.m3u8")


def test_a_device_that_is_no_camera():
    with refused(FORMAT, "/dev/null: is a device, but not a V4L2 camera"):
        Video("/dev/null")


def test_camera():
    script = """
import time
from videos import *
with Video("/dev/zero", timeout_seconds=0.4) as video:
    time.sleep(0.45)  # The frame waits while its camera is closed.
    frame = next(video)
    print(video.state.live, video.state.frame_rate, frame.shape, frame[5, 5].tolist())
    while not video.state.reconnections:
        next(video)
wishes = {"camera_width": 32, "camera_height": 16, "camera_frame_rate": 7.5}
with Video("/dev/zero", camera_format=b"yuyv422", **wishes) as video:
    print(video.state.frame_rate, next(video).shape)
Video("/dev/zero", camera_format=b"mjpeg")
"""
    preloaded = f"{os.environ.get('LD_PRELOAD', '')} {BUILD}/tests/libfake_camera.so"
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parent,
        env=os.environ | {"LD_PRELOAD": preloaded},
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert done.stdout == "True 30.0 (48, 64, 3) [254, 0, 0]\n7.5 (16, 32, 3)\n", done.stderr
    assert "/dev/zero: the camera cannot be opened" in done.stderr
