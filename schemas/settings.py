"""What every group of settings has in common."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


class Settings(BaseModel):
    """A frozen group of settings. A step takes only the groups that it reads."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _check_nside(nside: int) -> int:
    if not 1 <= nside <= 2**16 or nside & (nside - 1):
        raise ValueError("must be a power of two from 1 to 65536")
    return nside


Nside = Annotated[int, AfterValidator(_check_nside)]
