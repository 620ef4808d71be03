// The settings of HTTP/2 whose effect differs between versions of gRPC.
#pragma once

namespace grpc {
class ServerBuilder;
}

namespace linalgd::server {

// Drops a peer that has answered nothing for 30 s. Only that ends its calls and starts its leases.
void DropSilentPeers(grpc::ServerBuilder& builder);

// Fixes the window of each call and of each connection at 8 MiB. That is what the server buffers of
// a call that it does not read, and the most that a connection carries to it in one round trip.
void FixWindows(grpc::ServerBuilder& builder);

}  // namespace linalgd::server
