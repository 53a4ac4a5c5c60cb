"""The one error that users see in place of a traceback."""


class SetupError(Exception):
    """Something that the user has to mend first. The message names the cause and the cure."""

    def __init__(self, message: str, code: str = "setup") -> None:
        super().__init__(message)
        self.code = code

    def as_json(self) -> dict[str, object]:
        """In the shape of a command's result."""
        unknown = dict.fromkeys(("score", "mismatches", "samples"))
        return {"status": "setup-error", **unknown, "diagnostics": [], "code": self.code, "message": str(self)}
