#include "tests/server/support/raw_client.h"

#include "core/array/status_macros.h"
#include "proto/wire.h"

namespace linalgd::test {

v1::StreamOpsResponse RawClient::Stream::Exchange(const std::string& request) {
  v1::StreamOpsResponse response;
  Must(call->Write(Parse<v1::StreamOpsRequest>(request)));
  Must(call->Read(&response));
  return response;
}

RawClient::RawClient(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  stub_ = v1::LinalgService::NewStub(channel_);
}

v1::OpenSessionResponse RawClient::Open(const std::string& request) {
  v1::OpenSessionResponse response = Must(Call(&Stub::OpenSession, request));
  session_id_ = response.session_id();
  return response;
}

absl::StatusOr<std::vector<double>> RawClient::Values(uint64_t handle) {
  LINALGD_ASSIGN_OR_RETURN(
      const v1::CopyResponse response,
      Call(&Stub::Copy, absl::StrCat("op { source { view { handle: ", handle, " } } }")));
  const auto& values = response.result().tensor().values();
  return std::vector(values.begin(), values.end());
}

std::unique_ptr<RawClient::Stream> RawClient::StreamOps() {
  auto stream = std::make_unique<Stream>();
  stream->call = stub_->StreamOps(&stream->context);
  return stream;
}

absl::Status RawClient::Write(uint64_t transfer, int64_t offset, const std::string& data) {
  grpc::ClientContext context;
  v1::WriteResponse response;
  const auto writer = stub_->Write(&context, &response);
  auto chunk = InSession<v1::WriteRequest>();
  chunk.set_transfer_id(transfer);
  chunk.set_offset_bytes(offset);
  chunk.set_data(data);
  writer->WriteLast(chunk, {});
  return FromGrpc(writer->Finish());
}

absl::StatusOr<std::string> RawClient::Read(uint64_t transfer, int64_t offset, int64_t size) {
  grpc::ClientContext context;
  const auto reader = stub_->Read(
      &context, InSession<v1::ReadRequest>(absl::StrCat(
                    "transfer_id: ", transfer, " offset_bytes: ", offset, " size_bytes: ", size)));
  std::string data;
  for (v1::ReadResponse chunk; reader->Read(&chunk);) data += chunk.data();
  LINALGD_RETURN_IF_ERROR(FromGrpc(reader->Finish()));
  return data;
}

absl::Status RawClient::Remember(const grpc::ClientContext& context, const grpc::Status& status) {
  last_error_.Clear();
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto found = trailers.find(wire::kErrorKey); found != trailers.end()) {
    Must(last_error_.ParseFromArray(found->second.data(), static_cast<int>(found->second.size())));
  }
  return FromGrpc(status);
}

}  // namespace linalgd::test
