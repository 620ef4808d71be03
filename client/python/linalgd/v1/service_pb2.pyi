from linalgd.v1 import ops_pb2 as _ops_pb2
from linalgd.v1 import types_pb2 as _types_pb2
from linalgd.v1 import unary_pb2 as _unary_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CloseSessionRequest(_message.Message):
    __slots__ = ["session_id"]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class CloseSessionResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Device(_message.Message):
    __slots__ = ["id", "memory_limit_bytes", "memory_used_bytes", "name", "sessions"]
    ID_FIELD_NUMBER: _ClassVar[int]
    MEMORY_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    id: str
    memory_limit_bytes: int
    memory_used_bytes: int
    name: str
    sessions: int
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., memory_used_bytes: _Optional[int] = ..., memory_limit_bytes: _Optional[int] = ..., sessions: _Optional[int] = ...) -> None: ...

class EvictSessionRequest(_message.Message):
    __slots__ = ["number"]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    number: int
    def __init__(self, number: _Optional[int] = ...) -> None: ...

class EvictSessionResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetStatusRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetStatusResponse(_message.Message):
    __slots__ = ["computing_seconds", "devices", "memory_limit_bytes", "memory_used_bytes", "replica", "sessions", "version", "waiting_seconds"]
    COMPUTING_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    REPLICA_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WAITING_SECONDS_FIELD_NUMBER: _ClassVar[int]
    computing_seconds: float
    devices: _containers.RepeatedCompositeFieldContainer[Device]
    memory_limit_bytes: int
    memory_used_bytes: int
    replica: str
    sessions: int
    version: str
    waiting_seconds: float
    def __init__(self, version: _Optional[str] = ..., sessions: _Optional[int] = ..., memory_used_bytes: _Optional[int] = ..., memory_limit_bytes: _Optional[int] = ..., devices: _Optional[_Iterable[_Union[Device, _Mapping]]] = ..., waiting_seconds: _Optional[float] = ..., computing_seconds: _Optional[float] = ..., replica: _Optional[str] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ["sessions"]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[SessionSummary]
    def __init__(self, sessions: _Optional[_Iterable[_Union[SessionSummary, _Mapping]]] = ...) -> None: ...

class OpenSessionRequest(_message.Message):
    __slots__ = ["device", "lease_ms"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LEASE_MS_FIELD_NUMBER: _ClassVar[int]
    device: str
    lease_ms: int
    def __init__(self, lease_ms: _Optional[int] = ..., device: _Optional[str] = ...) -> None: ...

class OpenSessionResponse(_message.Message):
    __slots__ = ["device", "lease_ms", "replica", "session_id"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LEASE_MS_FIELD_NUMBER: _ClassVar[int]
    REPLICA_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    device: Device
    lease_ms: int
    replica: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., lease_ms: _Optional[int] = ..., device: _Optional[_Union[Device, _Mapping]] = ..., replica: _Optional[str] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ["offset_bytes", "session_id", "size_bytes", "transfer_id"]
    OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_ID_FIELD_NUMBER: _ClassVar[int]
    offset_bytes: int
    session_id: str
    size_bytes: int
    transfer_id: int
    def __init__(self, session_id: _Optional[str] = ..., transfer_id: _Optional[int] = ..., offset_bytes: _Optional[int] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class ReadResponse(_message.Message):
    __slots__ = ["data"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class RenewSessionRequest(_message.Message):
    __slots__ = ["session_id"]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class RenewSessionResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Reply(_message.Message):
    __slots__ = ["error", "result", "sequence"]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    error: _types_pb2.Error
    result: _types_pb2.Result
    sequence: int
    def __init__(self, sequence: _Optional[int] = ..., result: _Optional[_Union[_types_pb2.Result, _Mapping]] = ..., error: _Optional[_Union[_types_pb2.Error, _Mapping]] = ...) -> None: ...

class RunRequest(_message.Message):
    __slots__ = ["ops", "request_id", "session_id"]
    OPS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    ops: _containers.RepeatedCompositeFieldContainer[_ops_pb2.Op]
    request_id: str
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., ops: _Optional[_Iterable[_Union[_ops_pb2.Op, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RunResponse(_message.Message):
    __slots__ = ["results"]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    def __init__(self, results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ...) -> None: ...

class SessionSummary(_message.Message):
    __slots__ = ["age_ms", "device", "device_seconds", "memory_used_bytes", "number", "peer", "queued_seconds", "tenant"]
    AGE_MS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    QUEUED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    age_ms: int
    device: str
    device_seconds: float
    memory_used_bytes: int
    number: int
    peer: str
    queued_seconds: float
    tenant: str
    def __init__(self, number: _Optional[int] = ..., tenant: _Optional[str] = ..., peer: _Optional[str] = ..., memory_used_bytes: _Optional[int] = ..., age_ms: _Optional[int] = ..., device: _Optional[str] = ..., device_seconds: _Optional[float] = ..., queued_seconds: _Optional[float] = ...) -> None: ...

class StreamOpsRequest(_message.Message):
    __slots__ = ["acknowledged_sequence", "confirm", "first_sequence", "ops", "session_id"]
    ACKNOWLEDGED_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_FIELD_NUMBER: _ClassVar[int]
    FIRST_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    OPS_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    acknowledged_sequence: int
    confirm: bool
    first_sequence: int
    ops: _containers.RepeatedCompositeFieldContainer[_ops_pb2.Op]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ..., first_sequence: _Optional[int] = ..., ops: _Optional[_Iterable[_Union[_ops_pb2.Op, _Mapping]]] = ..., acknowledged_sequence: _Optional[int] = ..., confirm: bool = ...) -> None: ...

class StreamOpsResponse(_message.Message):
    __slots__ = ["accepted_sequence", "replies"]
    ACCEPTED_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    REPLIES_FIELD_NUMBER: _ClassVar[int]
    accepted_sequence: int
    replies: _containers.RepeatedCompositeFieldContainer[Reply]
    def __init__(self, accepted_sequence: _Optional[int] = ..., replies: _Optional[_Iterable[_Union[Reply, _Mapping]]] = ...) -> None: ...

class WriteRequest(_message.Message):
    __slots__ = ["data", "offset_bytes", "session_id", "transfer_id"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    OFFSET_BYTES_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TRANSFER_ID_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    offset_bytes: int
    session_id: str
    transfer_id: int
    def __init__(self, session_id: _Optional[str] = ..., transfer_id: _Optional[int] = ..., offset_bytes: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class WriteResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...
