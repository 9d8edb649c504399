"""What every section of a config shares."""

from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[int, Field(gt=0, le=4096)]
Seconds = Annotated[float, Field(ge=0, le=600)]
Counts = Annotated[tuple[Size, ...], Field(min_length=1, max_length=32)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    manual: ClassVar[str] = "docs/configs.md"

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        return {k: v for k, v in tree.items() if v is not None or k not in cls.model_fields}


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)
