#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/registry.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace linalgd::server {

// The gRPC server: the service, health checks and reflection on one address.
class Listener {
 public:
  // `address` is HOST:PORT or unix:PATH. Refuses one that is in use. `registry` must outlive it.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const std::string& address,
                                                         Registry& registry);

  // Cancels the calls that are still open a moment later, and waits for their threads.
  ~Listener();

  // With the port that was picked in place of 0.
  const std::string& address() const { return address_; }

  // From now on health checks say NOT_SERVING.
  void ReportNotServing();

 private:
  Listener();

  std::string address_;
  std::unique_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace linalgd::server
