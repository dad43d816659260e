"""A Ray cluster that stays on this machine."""

import os
import tempfile
from pathlib import Path

import pytest

# Ray reads these when it is imported. Despite its name, the second keeps any cluster on loopback.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@pytest.fixture(scope="session", autouse=True)
def _cluster():
    import ray

    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory(prefix="ray") as home, pytest.MonkeyPatch.context() as patch:
        # Without this file Ray asks the clouds' metadata services where it runs, even with usage
        # statistics and the dashboard off. It would ask about a TPU too, if it looked for one.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HOME", home)
        ray.init(
            address="local",
            num_cpus=5,
            num_gpus=0,
            resources={"TPU": 0},
            include_dashboard=False,
            object_store_memory=300 << 20,
            _temp_dir=home,
        )
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield
        ray.shutdown()
