"""Check the arguments of a public function against its annotations."""

import inspect
import os
from annotationlib import Format, get_annotations
from collections.abc import Callable
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin

from taulens.core.errors import InputError

_NUMBER_TYPES: dict[object, type] = {int: Integral, float: Real}


def validate_arguments[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Raise `InputError` for an argument of the wrong class, or one outside its `Literal`."""

    @cache
    def inspect_parameters() -> tuple[inspect.Signature, dict[str, Any]]:
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        return signature, get_annotations(function, format=Format.FORWARDREF)

    @wraps(function)
    def call_validated(*arguments: P.args, **keywords: P.kwargs) -> R:
        signature, annotations = inspect_parameters()
        for name, value in signature.bind(*arguments, **keywords).arguments.items():
            kind = signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_KEYWORD or name not in annotations:
                continue
            for item in value if kind is inspect.Parameter.VAR_POSITIONAL else [value]:
                if not _matches_type(item, annotations[name]):
                    expected = " or ".join(_describe_type(annotations[name]))
                    raise InputError(
                        f"{function.__name__}: `{name}` must be {expected}; got "
                        f"{describe_value(item)}."
                    )
        return function(*arguments, **keywords)

    return call_validated


def describe_value(value: object) -> str:
    is_short = value is None or (isinstance(value, str | int | float) and len(str(value)) < 80)
    return repr(value) if is_short else f"a value of type {type(value).__name__}"


def _matches_type(value: object, annotation: Any) -> bool:
    if isinstance(annotation, TypeAliasType):
        return _matches_type(value, annotation.__value__)
    if get_origin(annotation) is Union:
        return any(_matches_type(value, member) for member in get_args(annotation))
    if get_origin(annotation) is Literal:
        return isinstance(value, str | None) and value in get_args(annotation)
    if annotation is bool:
        return not isinstance(value, str)
    if annotation is int and isinstance(value, float):
        return value.is_integer()
    if annotation is str and isinstance(value, os.PathLike):
        return True
    if isinstance(annotation, type) and annotation is not Any:
        return isinstance(value, _NUMBER_TYPES.get(annotation, annotation))
    return True  # Generic containers accept NumPy arrays and Polars series too.


def _describe_type(annotation: Any) -> list[str]:
    if isinstance(annotation, TypeAliasType):
        return _describe_type(annotation.__value__)
    if get_origin(annotation) is Union:
        return [text for member in get_args(annotation) for text in _describe_type(member)]
    if get_origin(annotation) is Literal:
        return list(map(repr, get_args(annotation)))
    return ["None" if annotation is type(None) else f"of type {annotation.__name__}"]
