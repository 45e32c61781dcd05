"""An exception for each status of graphopt.h."""


class Error(Exception):
    """Any failure. `status` is the exit status that the command would have had."""

    status = 5


class DifferenceError(Error):
    """A comparison or a requested check came out negative."""

    status = 1


class UsageError(Error, ValueError):
    """An option is wrong, or names something that is not in the model."""

    status = 2


class InvalidModelError(Error, ValueError):
    """The model is damaged, or TensorFlow would refuse it."""

    status = 3


class FileError(Error, OSError):
    """A file cannot be read or written."""

    status = 4


class UnsupportedError(Error):
    """An op cannot be evaluated."""

    status = 6


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out. All that the call had taken is free again."""

    status = 4


class ModelWarning(UserWarning):
    """What the command would print as a warning."""


BY_STATUS: dict[int, type[Error]] = {
    1: DifferenceError,
    2: UsageError,
    3: InvalidModelError,
    4: FileError,
    6: UnsupportedError,
    7: OutOfMemoryError,
}
