#include "tests/server/support/caller.h"

#include <google/protobuf/text_format.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "client/src/transport/channel.h"
#include "proto/wire.h"

namespace linalgd::test {
namespace {

using Clock = std::chrono::system_clock;

const google::protobuf::ServiceDescriptor& Service() {
  return *v1::RunRequest::descriptor()->file()->FindServiceByName("LinalgService");
}

class GenericCall final : public Call {
 public:
  GenericCall(const std::shared_ptr<grpc::Channel>& channel, const std::string& path,
              const std::multimap<std::string, std::string>& metadata, Clock::time_point deadline)
      : channel_(channel) {
    for (const auto& [key, value] : metadata) context_.AddMetadata(key, value);
    context_.set_deadline(deadline);
    stream_ = grpc::GenericStub(channel).PrepareCall(&context_, path, &queue_);
    stream_->StartCall(Begin(writing_));
  }

  ~GenericCall() override {
    context_.TryCancel();
    Finish().IgnoreError();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  bool Send(const std::string& message) override { return SendWithin(message, kForever); }

  bool SendWithin(const std::string& message, std::chrono::milliseconds timeout) override {
    if (!Await(writing_)) return false;
    grpc::Slice slice(message);
    stream_->Write(grpc::ByteBuffer(&slice, 1), Begin(writing_));
    return Await(writing_, timeout);
  }

  std::optional<std::string> Receive() override {
    if (!reading_.ok) return std::nullopt;
    grpc::ByteBuffer buffer;
    stream_->Read(&buffer, Begin(reading_));
    if (!Await(reading_)) return std::nullopt;
    grpc::Slice slice;
    if (!buffer.DumpToSingleSlice(&slice).ok()) return "";
    return std::string(slice.begin(), slice.end());
  }

  absl::Status Finish() override {
    if (!status_) {
      if (Await(writing_)) stream_->WritesDone(Begin(writing_));
      while (Receive()) {
      }
      Await(writing_);
      stream_->Finish(&status_.emplace(), Begin(writing_));
      Await(writing_);
      writing_.ok = false;
    }
    return {static_cast<absl::StatusCode>(status_->error_code()), status_->error_message()};
  }

  v1::Reason reason() const override {
    const auto& trailers = context_.GetServerTrailingMetadata();
    const auto found = trailers.find(wire::kErrorKey);
    v1::Error error;
    if (found != trailers.end()) {
      Must(error.ParseFromArray(found->second.data(), static_cast<int>(found->second.size())));
    }
    return error.reason();
  }

 private:
  // The call's deadline ends every wait before this does.
  static constexpr std::chrono::hours kForever{1};

  // The last operation in one direction.
  struct Step {
    bool pending = false;
    bool ok = true;
  };

  static void* Begin(Step& step) {
    step.pending = true;
    return &step;
  }

  bool Await(const Step& step, std::chrono::milliseconds timeout = kForever) {
    const Clock::time_point deadline = Clock::now() + timeout;
    while (step.pending) {
      void* tag = nullptr;
      bool ok = false;
      if (queue_.AsyncNext(&tag, &ok, deadline) != grpc::CompletionQueue::GOT_EVENT) return false;
      *static_cast<Step*>(tag) = {.ok = ok};
    }
    return step.ok;
  }

  const std::shared_ptr<grpc::Channel> channel_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  Step writing_;
  Step reading_;
  std::optional<grpc::Status> status_;
};

}  // namespace

std::vector<const google::protobuf::MethodDescriptor*> ServiceMethods() {
  std::vector<const google::protobuf::MethodDescriptor*> methods(Service().method_count());
  for (int i = 0; i < Service().method_count(); ++i) methods[i] = Service().method(i);
  return methods;
}

Caller::Caller(const ConnectOptions& options)
    : channel_(Must(internal::Endpoint::From(options)).OpenChannel()) {
  if (!options.token.empty()) metadata.emplace(wire::kAuthorizationKey, "Bearer " + options.token);
}

std::unique_ptr<Call> Caller::Connect(const std::string& method,
                                      std::chrono::milliseconds timeout) const {
  const std::string path =
      method.starts_with('/') ? method : absl::StrCat("/", Service().full_name(), "/", method);
  return std::make_unique<GenericCall>(channel_, path, metadata, Clock::now() + timeout);
}

std::string Caller::Request(const std::string& method, const std::string& text) const {
  const auto* type = Service().FindMethodByName(method)->input_type();
  const std::unique_ptr<google::protobuf::Message> request(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  Must(google::protobuf::TextFormat::ParseFromString(text, request.get()));
  if (const auto* field = type->FindFieldByName("session_id")) {
    request->GetReflection()->SetString(request.get(), field, session_id);
  }
  return request->SerializeAsString();
}

std::unique_ptr<Call> Caller::Start(const std::string& method, const std::string& text) const {
  std::unique_ptr<Call> call = Connect(method);
  call->Send(Request(method, text));
  return call;
}

std::string Caller::OpenSession(const std::string& text) {
  const std::unique_ptr<Call> call = Start("OpenSession", text);
  session_id = call->Next<v1::OpenSessionResponse>().session_id();
  Must(call->Finish());
  return session_id;
}

v1::Result Caller::Do(const std::string& op) const {
  const std::unique_ptr<Call> call = Start("Run", "ops { " + op + " }");
  v1::Result result = call->Next<v1::RunResponse>().results(0);
  Must(call->Finish());
  return result;
}

std::vector<double> Caller::Values(uint64_t handle) const {
  const v1::Result result = Do(absl::StrCat("copy { source { view { handle: ", handle, " } } }"));
  return {result.tensor().values().begin(), result.tensor().values().end()};
}

std::string Caller::Health() const {
  const std::unique_ptr<Call> call = Connect("/grpc.health.v1.Health/Check");
  call->Send("");
  // The response is one enum in field 1.
  const std::optional<std::string> response = call->Receive();
  if (response == "\x08\x01") return "SERVING";
  return response == "\x08\x02" ? "NOT_SERVING" : call->Finish().ToString();
}

}  // namespace linalgd::test
