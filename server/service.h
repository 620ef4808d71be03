#pragma once

#include <memory>
#include <string>

#include "server/registry.h"

namespace grpc {
class Service;
}

namespace linalgd::server {

// linalgd.v1.LinalgService, on gRPC's synchronous API. Its methods are thin doors to the sessions
// of `registry`, which must outlive it. New sessions learn `replica` as this server's name.
std::unique_ptr<grpc::Service> NewService(Registry& registry, std::string replica);

}  // namespace linalgd::server
