#pragma once

namespace linalgd::server {

// Sends the lines that gRPC would write to stderr through our log, so that they have its format.
void CaptureGrpcLog();

}  // namespace linalgd::server
