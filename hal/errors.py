"""Errors that are shown to a person as one line: the thing, the cause and the next step."""


class BadInput(Exception):
    """Something that the user gave cannot be used. Nothing has been changed."""


class DeviceError(Exception):
    """A device has failed. The controller faults."""


class Unfinished(Exception):
    """A fault, or a job that was not done: exit code 1."""
