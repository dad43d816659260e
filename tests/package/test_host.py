"""Predictors, pipelines and videos in a program that forks, is interrupted, collects and exits."""

import pytest
from pictures import noise
from videos import frame_times, make_video

from .scenes import TASKS, paint, run_script, save_model, save_pictures, stalling_camera, walk

FRAMES = [paint(walk(frame)) for frame in range(8)]
OPENING = f"""
    import gc, os, signal, sys, threading, warnings
    import numpy as np
    import fovea

    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    os.chdir(sys.argv[1])
    paths = sorted(f"frames/{{name}}" for name in os.listdir("frames"))
    detector = fovea.Predictor("net.onnx", threads=2, **{TASKS["detect"][1]})

    def lefts(found):
        return [int(results.boxes[0, 0]) for results in found]

    def in_child(work):
        sys.stdout.flush()
        if not (child := os.fork()):
            work()
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
"""
LEFTS = [4 + 2 * frame for frame in range(8)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    save_pictures(folder / "frames", FRAMES)
    save_model("detect", folder / "net.onnx")
    make_video(folder / "walk.mkv", FRAMES[:3], "-c:v", "ffv1")
    make_video(folder / "long.mkv", [noise(64, 48, seed) for seed in range(100)], "-c:v", "ffv1")
    return folder


@pytest.fixture
def run(folder):
    return lambda script, *more: run_script(OPENING + script, folder, *more).splitlines()


def test_parent_and_child_both_go_on_after_a_fork(run):
    printed = run("""
    stream = detector.stream(paths)
    batches = fovea.ImagePipeline(np.negative, batch_size=2, num_workers=2)(paths)
    next(stream), next(batches)

    def go_on():
        print(lefts([detector(paths[0]), *stream]), [batches.indices for _ in batches])

    in_child(go_on)
    go_on()
    """)
    assert printed == [f"{LEFTS} [[2, 3], [4, 5], [6, 7]]"] * 2


def test_a_child_can_use_a_predictor_that_another_thread_was_running(run):
    printed = run("""
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            detector(paths[0])

    busy = threading.Thread(target=keep_busy)
    busy.start()
    for _ in range(4):
        in_child(lambda: print(lefts(map(detector, paths))))
    done.set()
    busy.join()
    """)
    assert printed == [str(LEFTS)] * 4


def test_a_child_leaves_videos_to_its_parent(run, folder):
    printed = run("""
    video, writer = fovea.Video("walk.mkv"), fovea.VideoWriter("out.mp4")
    writer.write(next(video))
    stream, batches = detector("long.mkv"), fovea.ImagePipeline()("long.mkv")

    def try_to_read():
        detector(paths)
        for frames in video, stream, batches:
            try:
                next(frames)
            except fovea.UnsupportedError as error:
                print(error)

    in_child(try_to_read)
    print(os.path.exists("out.mp4"), len(list(stream)), len(list(batches)))
    for frame in video:
        writer.write(frame)
    """)
    names = "walk.mkv", "the stream", "the loader"
    assert printed[:3] == [
        f"{name} was in use at a fork, and stays with the parent" for name in names
    ]
    assert printed[3:] == ["False 100 100"]
    assert len(frame_times(folder / "out.mp4")) == 3


def test_ctrl_c_ends_waits_that_would_not_end(run, folder):
    script = """
    def interrupt(endless):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            list(endless)
        except KeyboardInterrupt:
            print("interrupted")

    def spin(batch):
        while True:
            pass

    for reader in iter, detector, fovea.ImagePipeline():
        interrupt(reader(fovea.Video(sys.argv[2], timeout=3600)))
    interrupt(fovea.ImagePipeline(spin, num_workers=0)(paths))
    print(lefts(detector(paths)))
    """
    with stalling_camera(folder, 3) as address:
        assert run(script, f"tcp://{address}") == ["interrupted"] * 4 + [str(LEFTS)]


def test_batches_may_be_collected_inside_their_own_callback(run):
    printed = run("""
    dropped, collected = threading.Event(), threading.Event()

    def collect(batch):
        dropped.wait()
        gc.collect()
        collected.set()
        return batch

    gc.disable()
    cycle = [fovea.ImagePipeline(collect, num_workers=1)(paths)]
    cycle.append(cycle)
    del cycle
    dropped.set()
    print(collected.wait())
    """)
    assert printed == ["True"]


def test_a_program_may_exit_while_threads_work(run):
    printed = run("""
    pipeline = fovea.ImagePipeline(np.sqrt, (200, 200), batch_size=64, num_workers=3)
    left = pipeline(paths * 500), detector.stream(paths * 500), detector("walk.mkv")
    for endless in pipeline(paths * 5000), detector.stream(paths * 5000):
        threading.Thread(target=all, args=[map(len, endless)], daemon=True).start()
    print(len(next(left[0])), lefts([next(left[1])]))
    """)
    assert printed == ["64 [4]"]
