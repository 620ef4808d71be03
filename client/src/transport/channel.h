#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "linalgd/client.h"

namespace grpc {
class Channel;
class ChannelCredentials;
class ClientContext;
}  // namespace grpc

namespace linalgd::internal {

// How to reach a server: ConnectOptions, completed from the environment and with their files read.
class Endpoint {
 public:
  static absl::StatusOr<Endpoint> From(const ConnectOptions& options);

  const std::string& address() const { return address_; }
  bool uses_tls() const { return uses_tls_; }

  // Each has a connection of its own, which opens at the first call.
  std::shared_ptr<grpc::Channel> OpenChannel() const;
  // Adds the token, if there is one, to a call.
  void Authorize(grpc::ClientContext& context) const;

 private:
  std::string address_;
  std::string authorization_;
  bool uses_tls_ = false;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
};

}  // namespace linalgd::internal
