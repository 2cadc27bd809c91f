"""Named tuples of arrays that kernels pass by reference.

Numba would pass each array as seven numbers, so that every call with a `Graph` has a hundred
arguments. Compiling those takes longer than compiling the kernel itself.
"""

from typing import Any, TypeVar

import numba
from numba import extending
from numba.core import cgutils
from numba.core.typing import templates

Class = TypeVar("Class", bound=type)
_types: Any = numba.types
_extending: Any = extending
_cgutils: Any = cgutils
_templates: Any = templates


class _Bundle(_types.Type):  # type: ignore[misc]
    def __init__(self, fields: tuple[str, ...], items: Any) -> None:
        self.fields, self.items = fields, items
        super().__init__(f"Bundle({', '.join(fields)}: {items})")

    @property
    def mangling_args(self) -> tuple[str, Any]:
        return "Bundle", [self.items]


def bundle(named_tuple: Class) -> Class:
    """Kernels may read its fields by name, and pass it on. They cannot make or unpack one."""

    def type_of(value: Any, context: Any) -> _Bundle:
        return _Bundle(value._fields, _extending.typeof_impl(tuple(value), context))

    _extending.typeof_impl.register(named_tuple)(type_of)
    return named_tuple


@_extending.register_model(_Bundle)
class _Pointer(_extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, bundle: _Bundle) -> None:
        super().__init__(models, bundle, models[bundle.items].get_value_type().as_pointer())

    def from_argument(self, builder: Any, value: Any) -> Any:
        # Nothing writes to a bundle, so its fields may be loaded before a loop and stay loaded.
        value.add_attribute("noalias")
        arrays = sum(isinstance(item, _types.Array) for item in self.fe_type.items)
        value.attributes.dereferenceable = 7 * 8 * arrays
        return value


@_extending.unbox(_Bundle)  # type: ignore[untyped-decorator]
def _unbox(bundle: _Bundle, value: Any, wrapper: Any) -> Any:
    # The wrapper runs once a call. Left unoptimised, it takes in no second copy of the kernel.
    for attribute in "noinline", "optnone":
        wrapper.builder.function.attributes.add(attribute)
    items = wrapper.unbox(bundle.items, value)
    pointer = _cgutils.alloca_once_value(wrapper.builder, items.value)
    return _extending.NativeValue(pointer, items.is_error, items.cleanup)


@_extending.infer_getattr
class _Fields(_templates.AttributeTemplate):  # type: ignore[misc]
    key = _Bundle

    def generic_resolve(self, bundle: _Bundle, field: str) -> Any:
        return bundle.items[bundle.fields.index(field)] if field in bundle.fields else None


@_extending.lower_getattr_generic(_Bundle)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, bundle: _Bundle, pointer: Any, field: str) -> Any:
    return builder.load(_cgutils.gep_inbounds(builder, pointer, 0, bundle.fields.index(field)))
