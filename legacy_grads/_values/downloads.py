"""The old libraries that live in the cache, and the wheels that each is made of."""

from __future__ import annotations

from typing import NamedTuple

from . import old_keras


class Download(NamedTuple):
    title: str
    requirements: str
    package: str  # one of those that it holds
    python: str = "3.8"  # whose wheels are taken; only their Python files are used


def _pinned(*wheels: str) -> str:
    return "".join(f"{wheel} --hash=sha256:{_SHA256[wheel]}\n" for wheel in wheels)


_SHA256 = {
    "tensorflow==1.15.5": "29831dda98d668067de75403b2fca0d06a2f026ef6f217fa2ca873c20b4ee4d3",
    "tensorflow-estimator==1.15.1": "8853bfb7c3c96fbdc80b3d66c37a10af6ccbcd235dc87474764270c02a0f86b9",
    "tensorflow-estimator==2.2.0": "d09dacdd127f2579cea8d5af21f4a918036b8ae246adc82f26b61f91cc247dc2",
    "tensorflow-estimator==2.10.0": "f324ea17cd57f16e33bf188711d5077e6b2e5f5a12c328d6e01a07b23888edcd",
    "tensorflow-estimator==2.15.0": "aedf21eec7fb2dc91150fc91a1ce12bc44dbb72278a08b58e79ff87c9e28f153",
    "fissix==24.4.24": "be7f5c66e9e212bd9b3365c9e8f2453e973d0a645f31c8eba842724adb4c0c50",
    "appdirs==1.4.4": "a841dacd6b99318a741b166adb07e19ee71a274450e68237b4650ca1055ab128",
}
DOWNLOADS = {
    **{
        name: Download(f"Keras {version}", old_keras.requirements(version), "keras")
        for name, version in zip(old_keras.NAMES, old_keras.VERSIONS)
    },
    "contrib": Download(
        "TF 1.15's contrib and Estimator",
        _pinned("tensorflow==1.15.5", "tensorflow-estimator==1.15.1"),
        "tensorflow_core/contrib",
        "3.7",
    ),
    **{
        f"estimator{version}": Download(
            f"Estimator {version}", _pinned(f"tensorflow-estimator=={version}.0"), "tensorflow_estimator"
        )
        for version in ("2.2", "2.10", "2.15")
    },
    "python2": Download("fissix, the parser for Python 2", _pinned("fissix==24.4.24", "appdirs==1.4.4"), "fissix"),
}
