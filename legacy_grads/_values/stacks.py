"""The supported stacks. nox, the command line and the docs all read this table."""

from __future__ import annotations

from typing import NamedTuple


class Stack(NamedTuple):
    name: str
    python: str
    packages: tuple[str, ...]
    keras: str
    version: str | None  # of its framework, as major.minor; None follows the newest release
    arm_systems: tuple[str, ...] = ("linux", "darwin")  # where that was built for an ARM processor
    framework: str = "tensorflow"

    def has(self, version: tuple[int, ...]) -> bool:
        """Whether that major and minor version is this stack's. A TensorFlow that follows the newest has Keras 3."""
        if self.version is not None:
            return version == tuple(map(int, self.version.split(".")))
        return version >= ((2, 16) if self.framework == "tensorflow" else (0,))

    def packages_for(self, system: str, machine: str) -> tuple[str, ...] | None:
        """By `sys.platform` and `platform.machine()`. None if this TensorFlow was never built for them."""
        if not machine.lower().startswith(("arm", "aarch")):
            return self.packages
        if system not in self.arm_systems:
            return None
        return tuple(each.replace("tensorflow-cpu", "tensorflow") for each in self.packages)  # that is for x86 alone


STACKS = (
    Stack(
        "tf1.15",
        "3.7",
        ("tensorflow==1.15.5", "keras==2.2.4", "protobuf<3.21", "h5py<3"),
        "standalone 2.2.4, and tf.keras",
        "1.15",
        (),
    ),
    Stack("tf2.2", "3.8", ("tensorflow==2.2.3", "protobuf<3.21", "setuptools"), "tf.keras", "2.2", ()),
    Stack("tf2.10", "3.9", ("tensorflow-cpu==2.10.1", "numpy<2"), "tf.keras", "2.10", ("linux",)),
    Stack("tf2.15", "3.11", ("tensorflow-cpu==2.15.1",), "tf.keras, the last Keras 2", "2.15"),
    Stack("latest-keras2", "3.11", ("tensorflow", "tf-keras"), "tf_keras, and Keras 3", None),
    Stack("latest", "3.11+", ("tensorflow",), "Keras 3 alone", None),
)
STACK_NAMES = tuple(stack.name for stack in STACKS)
# These have no TensorFlow. They are for ports, and for Keras 3's other backends.
PORT_STACKS = (
    Stack("torch", "3.11", ("torch==2.13.0", "jax", "keras"), "Keras 3, on PyTorch or JAX", None, framework="torch"),
    Stack("jax", "3.11+", ("jax", "keras", "scipy"), "Keras 3, on JAX", None, framework="jax"),
)
EVERY_STACK = {stack.name: stack for stack in (*STACKS, *PORT_STACKS)}
