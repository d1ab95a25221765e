"""Why a recording was not transcribed."""

from leopold_driver.errors import LeopoldError


class VoiceError(LeopoldError):
    """Anyone may read `cause`. `detail` may hold paths or a command's output, and is for the owner alone."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause} {detail}".strip())
        self.cause = cause
        self.detail = detail
