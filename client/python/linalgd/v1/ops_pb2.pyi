from linalgd.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
DISTRIBUTION_INTEGERS: Distribution
DISTRIBUTION_NORMAL: Distribution
DISTRIBUTION_UNIFORM: Distribution
DISTRIBUTION_UNSPECIFIED: Distribution
MAP_KIND_ABS: MapKind
MAP_KIND_ACOS: MapKind
MAP_KIND_ACOSH: MapKind
MAP_KIND_ADD: MapKind
MAP_KIND_ASIN: MapKind
MAP_KIND_ASINH: MapKind
MAP_KIND_ATAN: MapKind
MAP_KIND_ATAN2: MapKind
MAP_KIND_ATANH: MapKind
MAP_KIND_BITWISE_AND: MapKind
MAP_KIND_BITWISE_NOT: MapKind
MAP_KIND_BITWISE_OR: MapKind
MAP_KIND_BITWISE_XOR: MapKind
MAP_KIND_CEIL: MapKind
MAP_KIND_CONJ: MapKind
MAP_KIND_COPYSIGN: MapKind
MAP_KIND_COS: MapKind
MAP_KIND_COSH: MapKind
MAP_KIND_DIVIDE: MapKind
MAP_KIND_EQUAL: MapKind
MAP_KIND_ERF: MapKind
MAP_KIND_EXP: MapKind
MAP_KIND_EXPIT: MapKind
MAP_KIND_EXPM1: MapKind
MAP_KIND_FLOOR: MapKind
MAP_KIND_FLOOR_DIVIDE: MapKind
MAP_KIND_GREATER: MapKind
MAP_KIND_GREATER_EQUAL: MapKind
MAP_KIND_HYPOT: MapKind
MAP_KIND_IMAG: MapKind
MAP_KIND_ISFINITE: MapKind
MAP_KIND_ISINF: MapKind
MAP_KIND_ISNAN: MapKind
MAP_KIND_LEFT_SHIFT: MapKind
MAP_KIND_LESS: MapKind
MAP_KIND_LESS_EQUAL: MapKind
MAP_KIND_LGAMMA: MapKind
MAP_KIND_LOG: MapKind
MAP_KIND_LOG10: MapKind
MAP_KIND_LOG1P: MapKind
MAP_KIND_LOG2: MapKind
MAP_KIND_LOGADDEXP: MapKind
MAP_KIND_LOGICAL_NOT: MapKind
MAP_KIND_MAXIMUM: MapKind
MAP_KIND_MINIMUM: MapKind
MAP_KIND_MULTIPLY: MapKind
MAP_KIND_NEGATE: MapKind
MAP_KIND_NEXTAFTER: MapKind
MAP_KIND_NOT_EQUAL: MapKind
MAP_KIND_POWER: MapKind
MAP_KIND_REAL: MapKind
MAP_KIND_REMAINDER: MapKind
MAP_KIND_RIGHT_SHIFT: MapKind
MAP_KIND_ROUND: MapKind
MAP_KIND_SIGN: MapKind
MAP_KIND_SIGNBIT: MapKind
MAP_KIND_SIN: MapKind
MAP_KIND_SINH: MapKind
MAP_KIND_SQRT: MapKind
MAP_KIND_SUBTRACT: MapKind
MAP_KIND_TAN: MapKind
MAP_KIND_TANH: MapKind
MAP_KIND_TRUNC: MapKind
MAP_KIND_UNSPECIFIED: MapKind
MAP_KIND_WHERE: MapKind
PART_L: Part
PART_P: Part
PART_Q: Part
PART_R: Part
PART_S: Part
PART_U: Part
PART_UNSPECIFIED: Part
PART_V: Part
PART_VH: Part
PART_W: Part
REDUCE_KIND_ARGMAX: ReduceKind
REDUCE_KIND_ARGMIN: ReduceKind
REDUCE_KIND_MAX: ReduceKind
REDUCE_KIND_MEAN: ReduceKind
REDUCE_KIND_MIN: ReduceKind
REDUCE_KIND_NORM: ReduceKind
REDUCE_KIND_PROD: ReduceKind
REDUCE_KIND_SUM: ReduceKind
REDUCE_KIND_UNSPECIFIED: ReduceKind

class AcknowledgeErrorOp(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class AppendOp(_message.Message):
    __slots__ = ["columns", "corner", "factorization", "new_handle"]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    CORNER_FIELD_NUMBER: _ClassVar[int]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    NEW_HANDLE_FIELD_NUMBER: _ClassVar[int]
    columns: _types_pb2.Operand
    corner: _types_pb2.Operand
    factorization: int
    new_handle: int
    def __init__(self, factorization: _Optional[int] = ..., columns: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., corner: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., new_handle: _Optional[int] = ...) -> None: ...

class AttachOp(_message.Message):
    __slots__ = ["members", "name"]
    class Member(_message.Message):
        __slots__ = ["key", "new_handle"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        NEW_HANDLE_FIELD_NUMBER: _ClassVar[int]
        key: str
        new_handle: int
        def __init__(self, key: _Optional[str] = ..., new_handle: _Optional[int] = ...) -> None: ...
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[AttachOp.Member]
    name: str
    def __init__(self, name: _Optional[str] = ..., members: _Optional[_Iterable[_Union[AttachOp.Member, _Mapping]]] = ...) -> None: ...

class BeginReadOp(_message.Message):
    __slots__ = ["source"]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    source: _types_pb2.View
    def __init__(self, source: _Optional[_Union[_types_pb2.View, _Mapping]] = ...) -> None: ...

class BeginWriteOp(_message.Message):
    __slots__ = ["destination"]
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    destination: _types_pb2.View
    def __init__(self, destination: _Optional[_Union[_types_pb2.View, _Mapping]] = ...) -> None: ...

class CallOp(_message.Message):
    __slots__ = ["arguments", "outputs", "program", "random_positions"]
    class Argument(_message.Message):
        __slots__ = ["array", "factorization"]
        ARRAY_FIELD_NUMBER: _ClassVar[int]
        FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
        array: _types_pb2.Operand
        factorization: int
        def __init__(self, array: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., factorization: _Optional[int] = ...) -> None: ...
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    RANDOM_POSITIONS_FIELD_NUMBER: _ClassVar[int]
    arguments: _containers.RepeatedCompositeFieldContainer[CallOp.Argument]
    outputs: _containers.RepeatedCompositeFieldContainer[_types_pb2.Output]
    program: int
    random_positions: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, program: _Optional[int] = ..., arguments: _Optional[_Iterable[_Union[CallOp.Argument, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[_types_pb2.Output, _Mapping]]] = ..., random_positions: _Optional[_Iterable[int]] = ...) -> None: ...

class CompressOp(_message.Message):
    __slots__ = ["count", "mask", "output", "x"]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    count: int
    mask: _types_pb2.Operand
    output: _types_pb2.Output
    x: _types_pb2.Operand
    def __init__(self, mask: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., x: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., count: _Optional[int] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class CopyOp(_message.Message):
    __slots__ = ["dtype", "output", "source"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    dtype: _types_pb2.DataType
    output: _types_pb2.Output
    source: _types_pb2.Operand
    def __init__(self, source: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., dtype: _Optional[_Union[_types_pb2.DataType, str]] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class CreateBufferOp(_message.Message):
    __slots__ = ["dtype", "new_handle", "opaque_size_bytes", "shape"]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    NEW_HANDLE_FIELD_NUMBER: _ClassVar[int]
    OPAQUE_SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    dtype: _types_pb2.DataType
    new_handle: int
    opaque_size_bytes: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, dtype: _Optional[_Union[_types_pb2.DataType, str]] = ..., opaque_size_bytes: _Optional[int] = ..., shape: _Optional[_Iterable[int]] = ..., new_handle: _Optional[int] = ...) -> None: ...

class CreateProgramOp(_message.Message):
    __slots__ = ["new_handle", "ops", "parameters", "results"]
    NEW_HANDLE_FIELD_NUMBER: _ClassVar[int]
    OPS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    new_handle: int
    ops: _containers.RepeatedCompositeFieldContainer[Op]
    parameters: _containers.RepeatedCompositeFieldContainer[_types_pb2.Object]
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.View]
    def __init__(self, parameters: _Optional[_Iterable[_Union[_types_pb2.Object, _Mapping]]] = ..., ops: _Optional[_Iterable[_Union[Op, _Mapping]]] = ..., results: _Optional[_Iterable[_Union[_types_pb2.View, _Mapping]]] = ..., new_handle: _Optional[int] = ...) -> None: ...

class EndTransferOp(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ExtractOp(_message.Message):
    __slots__ = ["allow_failed", "factorization", "output", "part"]
    ALLOW_FAILED_FIELD_NUMBER: _ClassVar[int]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    allow_failed: bool
    factorization: int
    output: _types_pb2.Output
    part: Part
    def __init__(self, factorization: _Optional[int] = ..., part: _Optional[_Union[Part, str]] = ..., allow_failed: bool = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class FactorizeOp(_message.Message):
    __slots__ = ["a", "from_triangle", "method", "new_handle", "tolerance", "values_only"]
    A_FIELD_NUMBER: _ClassVar[int]
    FROM_TRIANGLE_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    NEW_HANDLE_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    VALUES_ONLY_FIELD_NUMBER: _ClassVar[int]
    a: _types_pb2.Operand
    from_triangle: bool
    method: _types_pb2.Method
    new_handle: int
    tolerance: float
    values_only: bool
    def __init__(self, a: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., method: _Optional[_Union[_types_pb2.Method, str]] = ..., new_handle: _Optional[int] = ..., tolerance: _Optional[float] = ..., values_only: bool = ..., from_triangle: bool = ...) -> None: ...

class FillOp(_message.Message):
    __slots__ = ["value", "x"]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    value: _types_pb2.Scalar
    x: _types_pb2.View
    def __init__(self, x: _Optional[_Union[_types_pb2.View, _Mapping]] = ..., value: _Optional[_Union[_types_pb2.Scalar, _Mapping]] = ...) -> None: ...

class FreeOp(_message.Message):
    __slots__ = ["handles"]
    HANDLES_FIELD_NUMBER: _ClassVar[int]
    handles: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, handles: _Optional[_Iterable[int]] = ...) -> None: ...

class InfoOp(_message.Message):
    __slots__ = ["factorization", "output"]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    factorization: int
    output: _types_pb2.Output
    def __init__(self, factorization: _Optional[int] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class ListPublishedOp(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class LogdetOp(_message.Message):
    __slots__ = ["allow_failed", "factorization", "output"]
    ALLOW_FAILED_FIELD_NUMBER: _ClassVar[int]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    allow_failed: bool
    factorization: int
    output: _types_pb2.Output
    def __init__(self, factorization: _Optional[int] = ..., allow_failed: bool = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class MapOp(_message.Message):
    __slots__ = ["a", "b", "c", "dtype", "kind", "output"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    C_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    a: _types_pb2.Operand
    b: _types_pb2.Operand
    c: _types_pb2.Operand
    dtype: _types_pb2.DataType
    kind: MapKind
    output: _types_pb2.Output
    def __init__(self, kind: _Optional[_Union[MapKind, str]] = ..., a: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., b: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ..., c: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., dtype: _Optional[_Union[_types_pb2.DataType, str]] = ...) -> None: ...

class MatmulOp(_message.Message):
    __slots__ = ["a", "b", "output"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    a: _types_pb2.Operand
    b: _types_pb2.Operand
    output: _types_pb2.Output
    def __init__(self, a: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., b: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class MeanOp(_message.Message):
    __slots__ = ["axis", "output", "x"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    axis: int
    output: _types_pb2.Output
    x: _types_pb2.Operand
    def __init__(self, x: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., axis: _Optional[int] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class Op(_message.Message):
    __slots__ = ["acknowledge_error", "append", "attach", "begin_read", "begin_write", "call", "compress", "copy", "create_buffer", "create_program", "end_transfer", "extract", "factorize", "fill", "free", "info", "list_published", "logdet", "map", "matmul", "mean", "publish", "put", "random", "rcond", "reduce", "reply", "scal", "scan", "search", "solve", "sort", "synchronize", "take", "unpublish", "update"]
    ACKNOWLEDGE_ERROR_FIELD_NUMBER: _ClassVar[int]
    APPEND_FIELD_NUMBER: _ClassVar[int]
    ATTACH_FIELD_NUMBER: _ClassVar[int]
    BEGIN_READ_FIELD_NUMBER: _ClassVar[int]
    BEGIN_WRITE_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    COMPRESS_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    CREATE_BUFFER_FIELD_NUMBER: _ClassVar[int]
    CREATE_PROGRAM_FIELD_NUMBER: _ClassVar[int]
    END_TRANSFER_FIELD_NUMBER: _ClassVar[int]
    EXTRACT_FIELD_NUMBER: _ClassVar[int]
    FACTORIZE_FIELD_NUMBER: _ClassVar[int]
    FILL_FIELD_NUMBER: _ClassVar[int]
    FREE_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    LIST_PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    LOGDET_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    MATMUL_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    PUBLISH_FIELD_NUMBER: _ClassVar[int]
    PUT_FIELD_NUMBER: _ClassVar[int]
    RANDOM_FIELD_NUMBER: _ClassVar[int]
    RCOND_FIELD_NUMBER: _ClassVar[int]
    REDUCE_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    SCAL_FIELD_NUMBER: _ClassVar[int]
    SCAN_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    SOLVE_FIELD_NUMBER: _ClassVar[int]
    SORT_FIELD_NUMBER: _ClassVar[int]
    SYNCHRONIZE_FIELD_NUMBER: _ClassVar[int]
    TAKE_FIELD_NUMBER: _ClassVar[int]
    UNPUBLISH_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    acknowledge_error: AcknowledgeErrorOp
    append: AppendOp
    attach: AttachOp
    begin_read: BeginReadOp
    begin_write: BeginWriteOp
    call: CallOp
    compress: CompressOp
    copy: CopyOp
    create_buffer: CreateBufferOp
    create_program: CreateProgramOp
    end_transfer: EndTransferOp
    extract: ExtractOp
    factorize: FactorizeOp
    fill: FillOp
    free: FreeOp
    info: InfoOp
    list_published: ListPublishedOp
    logdet: LogdetOp
    map: MapOp
    matmul: MatmulOp
    mean: MeanOp
    publish: PublishOp
    put: PutOp
    random: RandomOp
    rcond: RcondOp
    reduce: ReduceOp
    reply: bool
    scal: ScalOp
    scan: ScanOp
    search: SearchOp
    solve: SolveOp
    sort: SortOp
    synchronize: SynchronizeOp
    take: TakeOp
    unpublish: UnpublishOp
    update: UpdateOp
    def __init__(self, create_buffer: _Optional[_Union[CreateBufferOp, _Mapping]] = ..., free: _Optional[_Union[FreeOp, _Mapping]] = ..., fill: _Optional[_Union[FillOp, _Mapping]] = ..., scal: _Optional[_Union[ScalOp, _Mapping]] = ..., mean: _Optional[_Union[MeanOp, _Mapping]] = ..., copy: _Optional[_Union[CopyOp, _Mapping]] = ..., map: _Optional[_Union[MapOp, _Mapping]] = ..., reduce: _Optional[_Union[ReduceOp, _Mapping]] = ..., matmul: _Optional[_Union[MatmulOp, _Mapping]] = ..., factorize: _Optional[_Union[FactorizeOp, _Mapping]] = ..., info: _Optional[_Union[InfoOp, _Mapping]] = ..., solve: _Optional[_Union[SolveOp, _Mapping]] = ..., extract: _Optional[_Union[ExtractOp, _Mapping]] = ..., logdet: _Optional[_Union[LogdetOp, _Mapping]] = ..., rcond: _Optional[_Union[RcondOp, _Mapping]] = ..., begin_write: _Optional[_Union[BeginWriteOp, _Mapping]] = ..., begin_read: _Optional[_Union[BeginReadOp, _Mapping]] = ..., end_transfer: _Optional[_Union[EndTransferOp, _Mapping]] = ..., publish: _Optional[_Union[PublishOp, _Mapping]] = ..., attach: _Optional[_Union[AttachOp, _Mapping]] = ..., unpublish: _Optional[_Union[UnpublishOp, _Mapping]] = ..., list_published: _Optional[_Union[ListPublishedOp, _Mapping]] = ..., synchronize: _Optional[_Union[SynchronizeOp, _Mapping]] = ..., acknowledge_error: _Optional[_Union[AcknowledgeErrorOp, _Mapping]] = ..., scan: _Optional[_Union[ScanOp, _Mapping]] = ..., sort: _Optional[_Union[SortOp, _Mapping]] = ..., search: _Optional[_Union[SearchOp, _Mapping]] = ..., take: _Optional[_Union[TakeOp, _Mapping]] = ..., put: _Optional[_Union[PutOp, _Mapping]] = ..., compress: _Optional[_Union[CompressOp, _Mapping]] = ..., random: _Optional[_Union[RandomOp, _Mapping]] = ..., update: _Optional[_Union[UpdateOp, _Mapping]] = ..., append: _Optional[_Union[AppendOp, _Mapping]] = ..., create_program: _Optional[_Union[CreateProgramOp, _Mapping]] = ..., call: _Optional[_Union[CallOp, _Mapping]] = ..., reply: bool = ...) -> None: ...

class PublishOp(_message.Message):
    __slots__ = ["members", "name"]
    class Member(_message.Message):
        __slots__ = ["array", "factorization", "key", "program"]
        ARRAY_FIELD_NUMBER: _ClassVar[int]
        FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
        KEY_FIELD_NUMBER: _ClassVar[int]
        PROGRAM_FIELD_NUMBER: _ClassVar[int]
        array: _types_pb2.Operand
        factorization: int
        key: str
        program: int
        def __init__(self, key: _Optional[str] = ..., array: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., factorization: _Optional[int] = ..., program: _Optional[int] = ...) -> None: ...
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[PublishOp.Member]
    name: str
    def __init__(self, name: _Optional[str] = ..., members: _Optional[_Iterable[_Union[PublishOp.Member, _Mapping]]] = ...) -> None: ...

class PutOp(_message.Message):
    __slots__ = ["indices", "values", "x"]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    indices: _containers.RepeatedCompositeFieldContainer[_types_pb2.Operand]
    values: _types_pb2.Operand
    x: _types_pb2.View
    def __init__(self, x: _Optional[_Union[_types_pb2.View, _Mapping]] = ..., indices: _Optional[_Iterable[_Union[_types_pb2.Operand, _Mapping]]] = ..., values: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ...) -> None: ...

class RandomOp(_message.Message):
    __slots__ = ["distribution", "dtype", "high", "low", "output", "position", "seed", "shape"]
    DISTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    distribution: Distribution
    dtype: _types_pb2.DataType
    high: _types_pb2.Scalar
    low: _types_pb2.Scalar
    output: _types_pb2.Output
    position: int
    seed: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, distribution: _Optional[_Union[Distribution, str]] = ..., dtype: _Optional[_Union[_types_pb2.DataType, str]] = ..., shape: _Optional[_Iterable[int]] = ..., seed: _Optional[int] = ..., position: _Optional[int] = ..., low: _Optional[_Union[_types_pb2.Scalar, _Mapping]] = ..., high: _Optional[_Union[_types_pb2.Scalar, _Mapping]] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class RcondOp(_message.Message):
    __slots__ = ["factorization", "output"]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    factorization: int
    output: _types_pb2.Output
    def __init__(self, factorization: _Optional[int] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class ReduceOp(_message.Message):
    __slots__ = ["axes", "axis", "kind", "output", "x"]
    AXES_FIELD_NUMBER: _ClassVar[int]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    axes: _containers.RepeatedScalarFieldContainer[int]
    axis: int
    kind: ReduceKind
    output: _types_pb2.Output
    x: _types_pb2.Operand
    def __init__(self, kind: _Optional[_Union[ReduceKind, str]] = ..., x: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., axis: _Optional[int] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ..., axes: _Optional[_Iterable[int]] = ...) -> None: ...

class ScalOp(_message.Message):
    __slots__ = ["alpha", "x"]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    alpha: float
    x: _types_pb2.View
    def __init__(self, x: _Optional[_Union[_types_pb2.View, _Mapping]] = ..., alpha: _Optional[float] = ...) -> None: ...

class ScanOp(_message.Message):
    __slots__ = ["axis", "kind", "output", "x"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    axis: int
    kind: ReduceKind
    output: _types_pb2.Output
    x: _types_pb2.Operand
    def __init__(self, kind: _Optional[_Union[ReduceKind, str]] = ..., x: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., axis: _Optional[int] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class SearchOp(_message.Message):
    __slots__ = ["output", "right", "sorted", "values"]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    SORTED_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    output: _types_pb2.Output
    right: bool
    sorted: _types_pb2.Operand
    values: _types_pb2.Operand
    def __init__(self, sorted: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., values: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., right: bool = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class SolveOp(_message.Message):
    __slots__ = ["adjoint", "allow_failed", "b", "factor", "factorization", "output", "transpose", "vectors"]
    ADJOINT_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FAILED_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    FACTOR_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    TRANSPOSE_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    adjoint: bool
    allow_failed: bool
    b: _types_pb2.Operand
    factor: Part
    factorization: int
    output: _types_pb2.Output
    transpose: bool
    vectors: bool
    def __init__(self, factorization: _Optional[int] = ..., b: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., vectors: bool = ..., transpose: bool = ..., factor: _Optional[_Union[Part, str]] = ..., allow_failed: bool = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ..., adjoint: bool = ...) -> None: ...

class SortOp(_message.Message):
    __slots__ = ["axis", "descending", "indices", "output", "x"]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    axis: int
    descending: bool
    indices: bool
    output: _types_pb2.Output
    x: _types_pb2.Operand
    def __init__(self, x: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., axis: _Optional[int] = ..., descending: bool = ..., indices: bool = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class SynchronizeOp(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class TakeOp(_message.Message):
    __slots__ = ["indices", "output", "x"]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    X_FIELD_NUMBER: _ClassVar[int]
    indices: _containers.RepeatedCompositeFieldContainer[_types_pb2.Operand]
    output: _types_pb2.Output
    x: _types_pb2.Operand
    def __init__(self, x: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., indices: _Optional[_Iterable[_Union[_types_pb2.Operand, _Mapping]]] = ..., output: _Optional[_Union[_types_pb2.Output, _Mapping]] = ...) -> None: ...

class UnpublishOp(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class UpdateOp(_message.Message):
    __slots__ = ["downdate", "factorization", "new_handle", "v", "vectors"]
    DOWNDATE_FIELD_NUMBER: _ClassVar[int]
    FACTORIZATION_FIELD_NUMBER: _ClassVar[int]
    NEW_HANDLE_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    V_FIELD_NUMBER: _ClassVar[int]
    downdate: bool
    factorization: int
    new_handle: int
    v: _types_pb2.Operand
    vectors: bool
    def __init__(self, factorization: _Optional[int] = ..., v: _Optional[_Union[_types_pb2.Operand, _Mapping]] = ..., vectors: bool = ..., downdate: bool = ..., new_handle: _Optional[int] = ...) -> None: ...

class MapKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ReduceKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Distribution(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Part(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
