#pragma once

namespace linalgd::server {

// Changes those defaults of the C library and of Abseil that slow gRPC down. They hold for the
// whole process, so call it first thing in main().
void TuneProcess();

}  // namespace linalgd::server
