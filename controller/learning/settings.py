"""What the learning settings of every mission have in common."""

from typing import Annotated, Literal

from msgspec import Meta

Share = Annotated[float, Meta(ge=0.0, le=1.0)]
Use = Literal["train", "online", "frozen"]
