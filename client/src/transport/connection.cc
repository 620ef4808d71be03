#include "client/src/transport/connection.h"

#include <grpcpp/channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <array>
#include <future>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "client/src/transport/channel.h"
#include "client/src/transport/raw_call.h"
#include "core/array/status_macros.h"
#include "core/sync/mutex.h"
#include "proto/chunks.h"
#include "proto/wire.h"

namespace linalgd::internal {
namespace {

// For the calls that do no work on the device, where no timeout is set.
constexpr std::chrono::seconds kControlTimeout(20);

template <typename Message>
grpc::ByteBuffer Serialize(const Message& message) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  grpc::SerializationTraits<Message>::Serialize(message, &bytes, &owned);
  return bytes;
}

// A slice of the caller's memory. gRPC may still be sending from it when its call has ended.
class BorrowedSlice {
 public:
  explicit BorrowedSlice(absl::Span<const std::byte> bytes) {
    auto* const promise = new std::promise<void>;
    returned_ = promise->get_future();
    slice_ = grpc::Slice(const_cast<std::byte*>(bytes.data()), bytes.size(), Return, promise);
  }
  // Waits until gRPC has let go of every part.
  ~BorrowedSlice() {
    slice_ = {};
    returned_.wait();
  }

  grpc::Slice Part(size_t begin, size_t size) const {
    return slice_.sub(begin, std::min(begin + size, slice_.size()));
  }

 private:
  static void Return(void* promise) {
    std::unique_ptr<std::promise<void>>(static_cast<std::promise<void>*>(promise))->set_value();
  }

  std::future<void> returned_;
  grpc::Slice slice_;
};

class GrpcOpStream final : public OpStream {
 public:
  GrpcOpStream(const std::shared_ptr<grpc::Channel>& channel,
               std::unique_ptr<grpc::ClientContext> context, Deadline deadline)
      : call_(channel, "StreamOps", std::move(context), deadline) {}

  void set_deadline(Deadline deadline) override { call_.set_deadline(deadline); }

  bool Send(const v1::StreamOpsRequest& request) override { return call_.Send(Serialize(request)); }

  bool Receive(v1::StreamOpsResponse& response) override {
    grpc::ByteBuffer bytes;
    if (!call_.ReceiveSoon(bytes)) return false;
    malformed_ =
        !grpc::SerializationTraits<v1::StreamOpsResponse>::Deserialize(&bytes, &response).ok();
    return !malformed_;
  }

  // The server keeps the replies that this drops.
  absl::Status Finish() override {
    return malformed_ ? absl::DataLossError("the server's response is malformed") : call_.Finish();
  }

 private:
  RawCall call_;
  bool malformed_ = false;
};

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(Endpoint endpoint, const ConnectOptions& options)
      : endpoint_(std::move(endpoint)), timeout_(options.timeout) {
    session_.set_replica(options.replica);
  }

  const std::string& address() const override { return endpoint_.address(); }
  Deadline NewDeadline() const override { return DeadlineAfter(timeout_); }
  absl::Status TimedOut() const override {
    return absl::DeadlineExceededError(absl::StrCat("linalgd at ", address(),
                                                    " did not answer within the timeout of ",
                                                    timeout_.count(), " ms"));
  }

  absl::StatusOr<v1::ListSessionsResponse> ListSessions() override {
    return Control<v1::ListSessionsResponse>("ListSessions", v1::ListSessionsRequest());
  }

  absl::Status EvictSession(uint64_t number) override {
    v1::EvictSessionRequest request;
    request.set_number(number);
    return Control<v1::EvictSessionResponse>("EvictSession", request).status();
  }

  absl::StatusOr<v1::GetStatusResponse> GetStatus() override {
    return Control<v1::GetStatusResponse>("GetStatus", v1::GetStatusRequest());
  }

  absl::StatusOr<v1::OpenSessionResponse> OpenSession(const ConnectOptions& options) override {
    v1::OpenSessionRequest request;
    request.set_lease_ms(options.lease.count());
    request.set_device(options.device);
    LINALGD_ASSIGN_OR_RETURN(session_, Control<v1::OpenSessionResponse>("OpenSession", request));
    return session_;
  }

  absl::Status RenewSession(Deadline deadline) override {
    grpc::ByteBuffer answer;
    return Unary("RenewSession", Serialize(InSession<v1::RenewSessionRequest>()), answer,
                 std::min(deadline, DeadlineAfter(kControlTimeout)));
  }

  absl::Status CloseSession() override {
    return Control<v1::CloseSessionResponse>("CloseSession", InSession<v1::CloseSessionRequest>())
        .status();
  }

  std::unique_ptr<OpStream> StreamOps(Deadline deadline) override {
    return std::make_unique<GrpcOpStream>(Lane(0), NewContext(), deadline);
  }

  absl::Status Write(int lane, uint64_t transfer, int64_t offset,
                     absl::Span<const std::byte> bytes) override {
    // After a timeout gRPC may keep a chunk for long, so then it gets copies.
    std::optional<BorrowedSlice> borrowed;
    if (NewDeadline() == kNoDeadline) borrowed.emplace(bytes);
    RawCall call(Lane(lane), "Write", NewContext(), NewDeadline());
    auto head = InSession<v1::WriteRequest>();
    head.set_transfer_id(transfer);
    bool open = true;
    for (int64_t done = 0; open && done < std::ssize(bytes); done += wire::kMaxChunkBytes) {
      head.set_offset_bytes(offset + done);
      const auto chunk = bytes.subspan(done, wire::kMaxChunkBytes);
      open = call.Send(wire::JoinChunk(
          head.SerializeAsString(), v1::WriteRequest::kDataFieldNumber,
          borrowed ? borrowed->Part(done, chunk.size()) : grpc::Slice(chunk.data(), chunk.size())));
      call.set_deadline(NewDeadline());
    }
    if (open) call.CloseSend();
    return FinishTransfer(call);
  }

  absl::Status Read(int lane, uint64_t transfer, int64_t offset,
                    absl::Span<std::byte> bytes) override {
    auto request = InSession<v1::ReadRequest>();
    request.set_transfer_id(transfer);
    request.set_offset_bytes(offset);
    request.set_size_bytes(std::ssize(bytes));
    RawCall call(Lane(lane), "Read", NewContext(), NewDeadline());
    if (call.Send(Serialize(request))) call.CloseSend();
    size_t received = 0;
    for (grpc::ByteBuffer chunk; call.Receive(chunk);) {
      const std::optional<size_t> size =
          wire::ExtractChunk(chunk, v1::ReadResponse::kDataFieldNumber, bytes.subspan(received));
      if (!size) return absl::DataLossError("a chunk is malformed, or more than was asked for");
      received += *size;
      call.set_deadline(NewDeadline());
    }
    LINALGD_RETURN_IF_ERROR(FinishTransfer(call));
    if (received == bytes.size()) return absl::OkStatus();
    return absl::DataLossError(
        absl::StrCat("asked for ", bytes.size(), " bytes, but ", received, " came"));
  }

 private:
  const std::shared_ptr<grpc::Channel>& Lane(int lane) ABSL_LOCKS_EXCLUDED(mutex_) {
    const MutexLock lock(mutex_);
    if (!lanes_[lane]) lanes_[lane] = endpoint_.OpenChannel();
    return lanes_[lane];
  }

  std::unique_ptr<grpc::ClientContext> NewContext() const {
    auto context = std::make_unique<grpc::ClientContext>();
    endpoint_.Authorize(*context);
    if (!session_.replica().empty()) context->AddMetadata(wire::kReplicaKey, session_.replica());
    return context;
  }

  template <typename Request>
  Request InSession() const {
    Request request;
    request.set_session_id(session_.session_id());
    return request;
  }

  absl::Status FinishTransfer(RawCall& call) const {
    const absl::Status status = call.Finish();
    return absl::IsDeadlineExceeded(status) && timeout_.count() > 0 ? TimedOut() : status;
  }

  // Not through a stub, whose deadline cannot end a call behind a write that is stuck.
  absl::Status Unary(const char* method, const grpc::ByteBuffer& request, grpc::ByteBuffer& answer,
                     Deadline deadline) {
    RawCall call(Lane(0), method, NewContext(), deadline);
    if (call.Send(request)) call.CloseSend();
    call.Receive(answer);
    return call.Finish();
  }

  template <typename Response, typename Request>
  absl::StatusOr<Response> Control(const char* method, const Request& request) {
    grpc::ByteBuffer answer;
    const absl::Status ended =
        Unary(method, Serialize(request), answer,
              timeout_.count() > 0 ? NewDeadline() : DeadlineAfter(kControlTimeout));
    if (Response response; ended.ok()) {
      if (grpc::SerializationTraits<Response>::Deserialize(&answer, &response).ok())
        return response;
      return absl::DataLossError("the server's response is malformed");
    }
    // Without the reason, which is for retries.
    absl::Status status(ended.code(), ended.message());
    if (!absl::IsUnavailable(status) && !absl::IsDeadlineExceeded(status)) return status;
    return WithContext(absl::StrCat("no linalgd serves at ", address(),
                                    endpoint_.uses_tls() ? " with TLS" : " without TLS"),
                       status);
  }

  const Endpoint endpoint_;
  const std::chrono::milliseconds timeout_;
  v1::OpenSessionResponse session_;  // Constant once OpenSession has returned.
  Mutex mutex_;
  // Each is set once, so a reference to it stays valid without the lock.
  std::array<std::shared_ptr<grpc::Channel>, kLanes> lanes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::To(const ConnectOptions& options) {
#ifdef NDEBUG
  // Abseil's own default in such a build. Debian's Abseil instead looks for deadlocks, under one
  // global lock, whenever gRPC takes a mutex.
  static std::once_flag once;
  std::call_once(once, absl::SetMutexDeadlockDetectionMode, absl::OnDeadlockCycle::kIgnore);
#endif
  LINALGD_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::From(options));
  if (!options.replica.empty()) LINALGD_RETURN_IF_ERROR(wire::CheckReplicaName(options.replica));
  if (options.max_connections < 1 || options.max_connections > kLanes) {
    return InvalidArgument("max_connections must be 1 to ", kLanes, ", not ",
                           options.max_connections);
  }
  if (options.timeout.count() < 0) {
    return InvalidArgument("timeout must not be negative, but is ", options.timeout.count(), " ms");
  }
  return std::make_unique<GrpcConnection>(std::move(endpoint), options);
}

}  // namespace linalgd::internal
