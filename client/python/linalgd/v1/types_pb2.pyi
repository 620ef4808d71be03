from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DATA_TYPE_BF16: DataType
DATA_TYPE_BOOL: DataType
DATA_TYPE_C128: DataType
DATA_TYPE_C64: DataType
DATA_TYPE_F16: DataType
DATA_TYPE_F32: DataType
DATA_TYPE_F64: DataType
DATA_TYPE_I16: DataType
DATA_TYPE_I32: DataType
DATA_TYPE_I64: DataType
DATA_TYPE_I8: DataType
DATA_TYPE_OPAQUE: DataType
DATA_TYPE_U16: DataType
DATA_TYPE_U32: DataType
DATA_TYPE_U64: DataType
DATA_TYPE_U8: DataType
DATA_TYPE_UNSPECIFIED: DataType
DESCRIPTOR: _descriptor.FileDescriptor
ENCODING_BYTES: Encoding
ENCODING_NUMBERS: Encoding
ENCODING_UNSPECIFIED: Encoding
METHOD_CHOLESKY: Method
METHOD_EIG: Method
METHOD_EIGH: Method
METHOD_LOWER: Method
METHOD_LU: Method
METHOD_QR: Method
METHOD_SVD: Method
METHOD_UNSPECIFIED: Method
METHOD_UPPER: Method
REASON_EARLIER_FAILURE: Reason
REASON_FAILED_FACTORIZATION: Reason
REASON_INCOMPLETE_TRANSFER: Reason
REASON_READ_ONLY: Reason
REASON_SESSION_LOST: Reason
REASON_UNKNOWN_HANDLE: Reason
REASON_UNKNOWN_NAME: Reason
REASON_UNKNOWN_SESSION: Reason
REASON_UNSPECIFIED: Reason

class Error(_message.Message):
    __slots__ = ["code", "message", "op", "op_index", "reason"]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OP_FIELD_NUMBER: _ClassVar[int]
    OP_INDEX_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    op: str
    op_index: int
    reason: Reason
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., reason: _Optional[_Union[Reason, str]] = ..., op: _Optional[str] = ..., op_index: _Optional[int] = ...) -> None: ...

class Layout(_message.Message):
    __slots__ = ["offset", "shape", "strides"]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    STRIDES_FIELD_NUMBER: _ClassVar[int]
    offset: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    strides: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, offset: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., strides: _Optional[_Iterable[int]] = ...) -> None: ...

class Object(_message.Message):
    __slots__ = ["dtype", "handle", "key", "method", "opaque_size_bytes", "program", "shape", "values_only"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    OPAQUE_SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_ONLY_FIELD_NUMBER: _ClassVar[int]
    dtype: DataType
    handle: int
    key: str
    method: Method
    opaque_size_bytes: int
    program: Signature
    shape: _containers.RepeatedScalarFieldContainer[int]
    values_only: bool
    def __init__(self, handle: _Optional[int] = ..., key: _Optional[str] = ..., method: _Optional[_Union[Method, str]] = ..., dtype: _Optional[_Union[DataType, str]] = ..., opaque_size_bytes: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., values_only: bool = ..., program: _Optional[_Union[Signature, _Mapping]] = ...) -> None: ...

class Operand(_message.Message):
    __slots__ = ["tensor", "view"]
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    tensor: Tensor
    view: View
    def __init__(self, view: _Optional[_Union[View, _Mapping]] = ..., tensor: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ["encoding", "new_handle", "view"]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    NEW_HANDLE_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    encoding: Encoding
    new_handle: int
    view: View
    def __init__(self, new_handle: _Optional[int] = ..., view: _Optional[_Union[View, _Mapping]] = ..., encoding: _Optional[_Union[Encoding, str]] = ...) -> None: ...

class PublishedName(_message.Message):
    __slots__ = ["generation", "name", "stored_bytes"]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STORED_BYTES_FIELD_NUMBER: _ClassVar[int]
    generation: int
    name: str
    stored_bytes: int
    def __init__(self, name: _Optional[str] = ..., generation: _Optional[int] = ..., stored_bytes: _Optional[int] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ["generation", "names", "objects", "results", "tensor", "transfer_id"]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    TENSOR_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_ID_FIELD_NUMBER: _ClassVar[int]
    generation: int
    names: _containers.RepeatedCompositeFieldContainer[PublishedName]
    objects: _containers.RepeatedCompositeFieldContainer[Object]
    results: _containers.RepeatedCompositeFieldContainer[Result]
    tensor: Tensor
    transfer_id: int
    def __init__(self, tensor: _Optional[_Union[Tensor, _Mapping]] = ..., objects: _Optional[_Iterable[_Union[Object, _Mapping]]] = ..., transfer_id: _Optional[int] = ..., generation: _Optional[int] = ..., names: _Optional[_Iterable[_Union[PublishedName, _Mapping]]] = ..., results: _Optional[_Iterable[_Union[Result, _Mapping]]] = ...) -> None: ...

class Scalar(_message.Message):
    __slots__ = ["data", "int_value", "number", "uint_value"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    INT_VALUE_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    UINT_VALUE_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    int_value: int
    number: float
    uint_value: int
    def __init__(self, number: _Optional[float] = ..., int_value: _Optional[int] = ..., uint_value: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class Signature(_message.Message):
    __slots__ = ["parameters", "results", "written_parameters"]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    parameters: _containers.RepeatedCompositeFieldContainer[Object]
    results: _containers.RepeatedCompositeFieldContainer[Object]
    written_parameters: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, parameters: _Optional[_Iterable[_Union[Object, _Mapping]]] = ..., results: _Optional[_Iterable[_Union[Object, _Mapping]]] = ..., written_parameters: _Optional[_Iterable[int]] = ...) -> None: ...

class Tensor(_message.Message):
    __slots__ = ["data", "dtype", "int_values", "opaque_size_bytes", "shape", "uint_values", "values"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    INT_VALUES_FIELD_NUMBER: _ClassVar[int]
    OPAQUE_SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    UINT_VALUES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    dtype: DataType
    int_values: _containers.RepeatedScalarFieldContainer[int]
    opaque_size_bytes: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    uint_values: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, dtype: _Optional[_Union[DataType, str]] = ..., opaque_size_bytes: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., int_values: _Optional[_Iterable[int]] = ..., uint_values: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ...) -> None: ...

class View(_message.Message):
    __slots__ = ["handle", "layout"]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    handle: int
    layout: Layout
    def __init__(self, handle: _Optional[int] = ..., layout: _Optional[_Union[Layout, _Mapping]] = ...) -> None: ...

class DataType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Encoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Method(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
