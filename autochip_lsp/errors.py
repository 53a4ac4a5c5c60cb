"""The one error that users see in place of a traceback."""

from autochip_lsp.results.verdict import SetupFailure


class SetupError(Exception):
    """Something that the user has to fix first. The message names the cause and the cure."""

    def __init__(self, message: str, code: str = "setup") -> None:
        super().__init__(message)
        self.code = code

    def as_json(self) -> dict[str, object]:
        """Return the error in the shape of a command's result."""
        return SetupFailure(code=self.code, message=str(self)).as_json()
