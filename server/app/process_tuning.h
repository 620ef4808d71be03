#pragma once

namespace linalgd::server {

// Changes those defaults of the C library and of Abseil that slow gRPC down. They hold for the
// whole process, so call it first thing in main().
void TuneProcess();

// Hands the heap's free pages back to the system. Stalls other threads' allocations meanwhile.
void ReleaseFreeMemory();

}  // namespace linalgd::server
