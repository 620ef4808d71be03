from linalgd.v1 import ops_pb2 as _ops_pb2
from linalgd.v1 import types_pb2 as _types_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AttachRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.AttachOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.AttachOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AttachResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class CopyRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.CopyOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.CopyOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class CopyResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class CreateBufferRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.CreateBufferOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.CreateBufferOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class CreateBufferResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class ExtractRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.ExtractOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.ExtractOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ExtractResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class FactorizeRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.FactorizeOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.FactorizeOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class FactorizeResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class FillRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.FillOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.FillOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class FillResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class FreeRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.FreeOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.FreeOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class FreeResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class InfoRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.InfoOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.InfoOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class InfoResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class ListPublishedRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.ListPublishedOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.ListPublishedOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ListPublishedResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class LogdetRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.LogdetOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.LogdetOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class LogdetResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class MapRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.MapOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.MapOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class MapResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class MatmulRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.MatmulOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.MatmulOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class MatmulResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class MeanRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.MeanOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.MeanOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class MeanResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class PublishRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.PublishOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.PublishOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class PublishResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class RcondRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.RcondOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.RcondOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RcondResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class ReduceRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.ReduceOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.ReduceOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ReduceResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class ScalRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.ScalOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.ScalOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ScalResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class SolveRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.SolveOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.SolveOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SolveResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...

class UnpublishRequest(_message.Message):
    __slots__ = ["op", "request_id", "session_id"]
    OP_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    op: _ops_pb2.UnpublishOp
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., op: _Optional[_Union[_ops_pb2.UnpublishOp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class UnpublishResponse(_message.Message):
    __slots__ = ["result"]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    result: _types_pb2.Result
    def __init__(self, result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ...) -> None: ...
