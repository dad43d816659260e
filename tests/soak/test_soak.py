"""Twenty minutes of detection and tracking, as from a camera, in which memory must stay flat."""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from capi import BUILD
from videos import ffmpeg

MINUTES = int(os.environ.get("FOVEA_SOAK_MINUTES", "20"))
FRAME_RATE = 10
SCENE_SECONDS = 3
SAMPLE_SECONDS = 2

# Where no frame is dropped, 9,600 lie between the measurements: this is 110 bytes for each.
ALLOWED_GROWTH_KIB = 1024


class Sample(NamedTuple):
    resident: int
    anonymous: int  # pages of files that the system drops could hide a leak in the total
    descriptors: int
    threads: int


def take_sample(process):
    folder = Path(f"/proc/{process.pid}")
    status = dict(re.findall(r"(\w+):\s+(\d+)", (folder / "status").read_text()))
    descriptors = len(list((folder / "fd").iterdir()))
    return Sample(int(status["VmRSS"]), int(status["RssAnon"]), descriptors, int(status["Threads"]))


def typical(samples):
    """The median passes over a file that is open just then."""
    return Sample(*map(median, zip(*samples, strict=True)))


def make_video(folder, photos):
    """Each minute pans over the same photos, so that tracks begin, move and end all the time."""
    names = sorted(photos.glob("*.jpg"))[: 60 // SCENE_SECONDS]
    for index, name in enumerate(names):
        ffmpeg(
            "-i",
            name,
            "-vf",
            "scale=400:300,setsar=1",
            "-pix_fmt",
            "rgb24",
            folder / f"{index}.png",
        )
    pan = f"fps={FRAME_RATE},crop=352:288:16*mod(t\\,{SCENE_SECONDS}):6,format=yuv420p"
    minute, video = folder / "minute.mp4", folder / "video.mp4"
    scenes = "-framerate", f"1/{SCENE_SECONDS}", "-i", folder / "%d.png"
    ffmpeg(*scenes, "-vf", pan, "-preset", "ultrafast", minute)
    ffmpeg("-stream_loop", MINUTES - 1, "-i", minute, "-c", "copy", video)
    return video


def watch(command, output):
    samples = []
    with subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:
            try:
                samples.append(take_sample(process))
            except (KeyError, OSError):  # it has ended meanwhile
                break
            time.sleep(SAMPLE_SECONDS)
    assert process.returncode == 0
    return samples


def test_memory_and_descriptors_stay_flat(data, tmp_path):
    video = make_video(tmp_path, data / "datasets/coco-val2017-subset/images")
    command = [BUILD / "fovea", "track", video, "--live=always", "--threads=1", "--json"]
    command += ["--detector", data / "models/darknet-yolo-fastest/yolo-fastest-1.1.cfg"]
    command += ["--reid", data / "models/onnx-reid/osnet_x0_25_msmt17.onnx"]
    command += ["-o", tmp_path / "tracks.txt", "--draw", tmp_path / "tracks.mp4"]
    command += ["--state", tmp_path / "state.json"]
    with (tmp_path / "frames.jsonl").open("w") as output:
        samples = watch(command, output)

    frames = [json.loads(line) for line in (tmp_path / "frames.jsonl").read_text().splitlines()]
    ids = {track["id"] for frame in frames for track in frame["tracks"]}
    tenth = len(samples) // 10
    warm, last = typical(samples[tenth : 2 * tenth]), typical(samples[-tenth:])
    print(f"\n{len(frames)} frames, {len(ids)} tracks\nwarm: {warm}\nlast: {last}")

    assert len(ids) >= 10 * MINUTES
    assert last.resident - warm.resident <= ALLOWED_GROWTH_KIB
    assert last.anonymous - warm.anonymous <= ALLOWED_GROWTH_KIB
    assert (last.descriptors, last.threads) == (warm.descriptors, warm.threads)
