#pragma once

#include <memory>

#include "server/session/registry.h"
#include "server/session/tenants.h"

namespace grpc {
class ServerContextBase;
class Service;
}  // namespace grpc

namespace linalgd::server {

// The tenant whose token a call carries.
absl::StatusOr<std::shared_ptr<Tenant>> Authenticate(const Tenants& tenants,
                                                     const grpc::ServerContextBase& context);

// linalgd.v1.LinalgService, on gRPC's synchronous API. Its RPCs forward to the sessions
// of `registry`. That and `tenants` must outlive it.
std::unique_ptr<grpc::Service> NewService(const Tenants& tenants, Registry& registry);

}  // namespace linalgd::server
