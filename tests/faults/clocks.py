"""A wrong clock for one process, by libfaketime."""

from pathlib import Path


class FakeClock:
    """Give a process `environment`. It then follows `set`, within a second."""

    def __init__(self, path, offset_seconds=0):
        self._path = path
        self.set(offset_seconds)
        self.environment = {
            "LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1",
            "FAKETIME_TIMESTAMP_FILE": str(path),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
            "PYTHONPATH": str(Path(__file__).parent / "skewed"),
        }

    def set(self, offset_seconds):
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{offset_seconds:+.0f}\n")
        draft.replace(self._path)
