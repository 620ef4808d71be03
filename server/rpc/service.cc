#include "server/rpc/service.h"

#include <google/protobuf/arena.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <new>
#include <utility>

#include "core/array/status_macros.h"
#include "linalgd/v1/service.grpc.pb.h"
#include "proto/chunks.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace linalgd::server {
namespace {

using grpc::ServerContext;
using Caller = std::shared_ptr<Tenant>;

// For the short calls that must get through also when their tenant is at its limit, and for the op
// stream, which counts itself.
constexpr ConcurrencyLimit Tenant::* kUnlimited = nullptr;

grpc::Status Fail(ServerContext& context, const v1::Error& error) {
  context.AddTrailingMetadata(wire::kErrorKey, error.SerializeAsString());
  return {static_cast<grpc::StatusCode>(error.code()), error.message()};
}

// Tells whether the call was cancelled, a little late. Asking gRPC puts the thread to sleep for
// longer than a small op takes, so that is done only now and then.
class CancellationPoller {
 public:
  explicit CancellationPoller(const ServerContext& context) : context_(context) {}

  bool operator()() {
    constexpr std::chrono::milliseconds kInterval(5);
    if (Clock::now() - last_poll_ < kInterval) return false;
    if (context_.IsCancelled()) return true;
    NoteSignOfLife();
    return false;
  }
  void NoteSignOfLife() { last_poll_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;

  const ServerContext& context_;
  Clock::time_point last_poll_ = Clock::now();
};

class StreamPeer final : public Session::Peer {
 public:
  using Stream = grpc::ServerReaderWriter<v1::StreamOpsResponse, v1::StreamOpsRequest>;

  StreamPeer(ServerContext& context, Stream& stream, const Tenants& tenants, const Caller& tenant)
      : context_(context), stream_(stream), tenants_(tenants), tenant_(tenant) {}

  // Ends a stream whose token was revoked. The client gets the reason when it reconnects.
  bool Receive(v1::StreamOpsRequest& request) override {
    if (!stream_.Read(&request)) return false;
    is_cancelled_.NoteSignOfLife();
    const uint64_t version = tenants_.version();
    return std::exchange(checked_version_, version) == version ||
           Authenticate(tenants_, context_).value_or(nullptr) == tenant_;
  }
  bool Send(const v1::StreamOpsResponse& response) override { return stream_.Write(response); }
  bool HasLeft() override { return is_cancelled_(); }
  void Disconnect() override { context_.TryCancel(); }

 private:
  ServerContext& context_;
  Stream& stream_;
  const Tenants& tenants_;
  const Caller& tenant_;
  CancellationPoller is_cancelled_{context_};
  uint64_t checked_version_ = 0;
};

class Service final : public v1::LinalgService::Service {
 public:
  Service(const Tenants& tenants, Registry& registry) : tenants_(tenants), registry_(registry) {
    // As the generated WithSplitStreamingMethod_Read, but with responses that are already bytes.
    const auto* const read = v1::ReadRequest::descriptor()->file()->pool()->FindMethodByName(
        "linalgd.v1.LinalgService.Read");
    MarkMethodStreamed(
        read->index(),
        new grpc::internal::SplitServerStreamingHandler<v1::ReadRequest, grpc::ByteBuffer>(
            std::bind_front(&Service::SendChunks, this)));
  }

  grpc::Status OpenSession(ServerContext* context, const v1::OpenSessionRequest* request,
                           v1::OpenSessionResponse* response) override {
    return Handle(*context, __func__, &Tenant::calls, [&](const Caller& tenant) {
      LINALGD_ASSIGN_OR_RETURN(*response, registry_.Open(tenant, context->peer(), *request));
      return absl::OkStatus();
    });
  }

  grpc::Status RenewSession(ServerContext* context, const v1::RenewSessionRequest* request,
                            v1::RenewSessionResponse* /*response*/) override {
    return Handle(*context, __func__, kUnlimited, [&](const Caller& tenant) {
      return registry_.Find(*tenant, request->session_id()).status();
    });
  }

  grpc::Status CloseSession(ServerContext* context, const v1::CloseSessionRequest* request,
                            v1::CloseSessionResponse* /*response*/) override {
    return Handle(*context, __func__, kUnlimited, [&](const Caller& tenant) {
      return registry_.Close(*tenant, request->session_id());
    });
  }

  grpc::Status GetStatus(ServerContext* context, const v1::GetStatusRequest* /*request*/,
                         v1::GetStatusResponse* response) override {
    return Handle(*context, __func__, kUnlimited, [&](const Caller&) {
      *response = registry_.Status();
      return absl::OkStatus();
    });
  }

  grpc::Status ListSessions(ServerContext* context, const v1::ListSessionsRequest* /*request*/,
                            v1::ListSessionsResponse* response) override {
    return Handle(*context, __func__, kUnlimited, [&](const Caller& tenant) {
      *response = registry_.List(*tenant);
      return absl::OkStatus();
    });
  }

  grpc::Status EvictSession(ServerContext* context, const v1::EvictSessionRequest* request,
                            v1::EvictSessionResponse* /*response*/) override {
    return Handle(*context, __func__, kUnlimited, [&](const Caller& tenant) {
      return registry_.Evict(*tenant, request->number());
    });
  }

  grpc::Status Run(ServerContext* context, const v1::RunRequest* request,
                   v1::RunResponse* response) override {
    return RunOps(*context, __func__, *request, *response);
  }

  grpc::Status StreamOps(ServerContext* context, StreamPeer::Stream* stream) override {
    return Handle(*context, __func__, kUnlimited, [&](const Caller& tenant) {
      try {
        return ServeStream(*context, *stream, tenant);
      } catch (const std::bad_alloc&) {
        // With this code a client resumes, and keeps its session.
        return absl::UnavailableError(HostOutOfMemory().message());
      }
    });
  }

  grpc::Status Write(ServerContext* context, grpc::ServerReader<v1::WriteRequest>* reader,
                     v1::WriteResponse* /*response*/) override {
    return Handle(*context, __func__, &Tenant::chunk_calls, [&](const Caller& tenant) {
      v1::WriteRequest chunk;
      if (!reader->Read(&chunk)) return absl::OkStatus();
      return Transfer(*context, *tenant, chunk.session_id(), [&](Session& session) {
        do {
          if (std::ssize(chunk.data()) > wire::kMaxChunkBytes) {
            return InvalidArgument("a chunk has at most ", wire::kMaxChunkBytes, " bytes, not ",
                                   chunk.data().size());
          }
          LINALGD_RETURN_IF_ERROR(session.Write(chunk.transfer_id(), chunk.offset_bytes(),
                                                wire::AsBytes(chunk.data())));
          registry_.meter().CountBytes(Meter::Direction::kUpload, std::ssize(chunk.data()));
        } while (reader->Read(&chunk));
        return absl::OkStatus();
      });
    });
  }

// Defines the RPC `Name` as a Run of the one op `field`. Only on an arena is a message safe to drop
// after an allocation has failed within a copy.
#define LINALGD_UNARY_METHOD(Name, field)                                     \
  grpc::Status Name(ServerContext* context, const v1::Name##Request* request, \
                    v1::Name##Response* response) override {                  \
    google::protobuf::Arena arena;                                            \
    v1::RunRequest& run = *v1::RunRequest::default_instance().New(&arena);    \
    *run.add_ops()->mutable_##field() = request->op();                        \
    run.set_session_id(request->session_id());                                \
    run.set_request_id(request->request_id());                                \
    return RunOne(*context, __func__, run, *response->mutable_result());      \
  }

  LINALGD_UNARY_METHOD(CreateBuffer, create_buffer)
  LINALGD_UNARY_METHOD(Free, free)
  LINALGD_UNARY_METHOD(Fill, fill)
  LINALGD_UNARY_METHOD(Scal, scal)
  LINALGD_UNARY_METHOD(Mean, mean)
  LINALGD_UNARY_METHOD(Copy, copy)
  LINALGD_UNARY_METHOD(Map, map)
  LINALGD_UNARY_METHOD(Reduce, reduce)
  LINALGD_UNARY_METHOD(Matmul, matmul)
  LINALGD_UNARY_METHOD(Factorize, factorize)
  LINALGD_UNARY_METHOD(Info, info)
  LINALGD_UNARY_METHOD(Solve, solve)
  LINALGD_UNARY_METHOD(Extract, extract)
  LINALGD_UNARY_METHOD(Logdet, logdet)
  LINALGD_UNARY_METHOD(Rcond, rcond)
  LINALGD_UNARY_METHOD(Publish, publish)
  LINALGD_UNARY_METHOD(Attach, attach)
  LINALGD_UNARY_METHOD(Unpublish, unpublish)
  LINALGD_UNARY_METHOD(ListPublished, list_published)

#undef LINALGD_UNARY_METHOD

 private:
  // Every call passes through here: it is authenticated, counted against the tenant's `limit` and
  // reported to the meter. `body` may leave the failure of an op in `op_error`.
  grpc::Status Handle(ServerContext& context, const char* method, ConcurrencyLimit Tenant::* limit,
                      absl::FunctionRef<absl::Status(const Caller&)> body,
                      const std::optional<v1::Error>& op_error = std::nullopt) const {
    const Meter::Clock::time_point start = Meter::Clock::now();
    const absl::Status status = [&] {
      try {
        LINALGD_ASSIGN_OR_RETURN(const Caller tenant, Authenticate(tenants_, context));
        LINALGD_ASSIGN_OR_RETURN(
            const ConcurrencyLimit::Permit permit,
            limit == kUnlimited ? ConcurrencyLimit::Permit() : ((*tenant).*limit).Acquire());
        return body(tenant);
      } catch (const std::bad_alloc&) {
        return HostOutOfMemory();
      }
    }();
    const std::optional<v1::Error> error = status.ok() ? op_error : wire::ToWire(status);
    registry_.meter().CountCall(method, static_cast<absl::StatusCode>(error ? error->code() : 0),
                                Meter::Clock::now() - start);
    return error ? Fail(context, *error) : grpc::Status::OK;
  }

  absl::StatusOr<Registry::SessionRef> Find(const ServerContext& context, const Tenant& tenant,
                                            const std::string& id) {
    return registry_.Find(tenant, id, [&context] { return context.IsCancelled(); });
  }

  // A stream that resumes its session gets through also at the tenant's limit: the one that it
  // replaces may still be counted, and a refusal would lose the session.
  absl::Status ServeStream(ServerContext& context, StreamPeer::Stream& stream,
                           const Caller& tenant) {
    absl::StatusOr<ConcurrencyLimit::Permit> admitted = tenant->calls.Acquire();
    absl::StatusOr<ConcurrencyLimit::Permit> permit = ConcurrencyLimit::Permit();
    if (!admitted.ok()) permit = tenant->possible_resumes.Acquire();
    if (!permit.ok()) return admitted.status();
    v1::StreamOpsRequest request;
    if (!stream.Read(&request)) return admitted.status();
    LINALGD_ASSIGN_OR_RETURN(const Registry::SessionRef session,
                             Find(context, *tenant, request.session_id()));
    if (!admitted.ok()) {
      if (!session->has_streamed()) return admitted.status();
      permit = tenant->calls.AcquireBeyondLimit();
    }
    StreamPeer peer(context, stream, tenants_, tenant);
    return session->Serve(peer, request);
  }

  // Calls `move` with the session, once it is this call's turn among the tenant's transfers.
  absl::Status Transfer(const ServerContext& context, Tenant& tenant, const std::string& id,
                        absl::FunctionRef<absl::Status(Session&)> move) {
    LINALGD_ASSIGN_OR_RETURN(const Registry::SessionRef session, Find(context, tenant, id));
    const auto check = [&] {
      if (context.IsCancelled()) return absl::CancelledError("the call was cancelled");
      return session->CheckOpen();
    };
    return tenant.transfers.Run(check, [&] { return move(*session); });
  }

  // The method Read. Each chunk goes from the device straight to the memory that gRPC sends from.
  grpc::Status SendChunks(ServerContext* context,
                          grpc::ServerSplitStreamer<v1::ReadRequest, grpc::ByteBuffer>* call) {
    return Handle(*context, "Read", &Tenant::chunk_calls, [&](const Caller& tenant) {
      v1::ReadRequest request;
      if (!call->Read(&request)) return InvalidArgument("the request is missing or malformed");
      return Transfer(*context, *tenant, request.session_id(), [&](Session& session) {
        const int64_t size = request.size_bytes();
        if (size < 0) return InvalidArgument("size_bytes must not be negative, but is ", size);
        for (int64_t done = 0; done < size;) {
          const int64_t count = std::min(wire::kMaxChunkBytes, size - done);
          grpc::Slice chunk(static_cast<size_t>(count));
          LINALGD_RETURN_IF_ERROR(session.Read(request.transfer_id(), request.offset_bytes() + done,
                                               wire::RoomOf(chunk)));
          if (!call->Write(wire::JoinChunk("", v1::ReadResponse::kDataFieldNumber, chunk))) {
            return absl::CancelledError("the call was cancelled");
          }
          registry_.meter().CountBytes(Meter::Direction::kDownload, count);
          done += count;
        }
        return absl::OkStatus();
      });
    });
  }

  grpc::Status RunOps(ServerContext& context, const char* method, const v1::RunRequest& request,
                      v1::RunResponse& response) {
    Session::Answer answer;
    const auto body = [&](const Caller& tenant) {
      LINALGD_ASSIGN_OR_RETURN(const Registry::SessionRef session,
                               request.session_id().empty()
                                   ? registry_.OpenForOneCall(tenant, context.peer())
                                   : Find(context, *tenant, request.session_id()));
      CancellationPoller is_cancelled(context);
      answer = session->Run(request, std::ref(is_cancelled));
      response = std::move(answer.response);
      return absl::OkStatus();
    };
    return Handle(context, method, &Tenant::calls, body, answer.error);
  }

  grpc::Status RunOne(ServerContext& context, const char* method, v1::RunRequest& run,
                      v1::Result& result) {
    v1::RunResponse response;
    grpc::Status status = RunOps(context, method, run, response);
    // A repeated request id gets the answer of the first call, which may have had no op.
    if (!response.results().empty()) result = std::move(*response.mutable_results(0));
    return status;
  }

  const Tenants& tenants_;
  Registry& registry_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Tenant>> Authenticate(const Tenants& tenants,
                                                     const grpc::ServerContextBase& context) {
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find(wire::kAuthorizationKey);
  if (found == metadata.end()) return tenants.Authenticate("");
  return tenants.Authenticate({found->second.data(), found->second.size()});
}

std::unique_ptr<grpc::Service> NewService(const Tenants& tenants, Registry& registry) {
  return std::make_unique<Service>(tenants, registry);
}

}  // namespace linalgd::server
