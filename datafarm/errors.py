"""The errors a user sees. Each message names the cause and the mend."""


class DataFarmError(Exception):
    """A failure that is explained by its message alone."""

    exit_status = 1


class InputError(DataFarmError):
    """The request or the recording cannot be used as given."""

    exit_status = 2


class GateRefusal(DataFarmError):
    """A gate stopped the run."""

    exit_status = 3
