// Cleaning up when a signal ends the program, whatever its main thread is waiting for.
#pragma once

#include <functional>
#include <mutex>

#include "absl/status/status.h"

namespace linalgd::cli {

// From now on SIGINT, SIGTERM, SIGHUP and SIGPIPE, unless they are ignored, make another thread
// call `discard`, run each Cleanup and then end the program by that signal. The Cleanups get a few
// seconds, since the server may be frozen. `discard` must be quick, and may be called twice.
absl::Status CatchInterruptions(void (*discard)());

// Does not return if such a signal has come. Call it before reporting what the signal made fail.
void YieldToInterruption();

// Runs `action` once: when this is dropped, or on an interruption, the newest first.
class Cleanup {
 public:
  explicit Cleanup(std::function<void()> action);
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup();

 private:
  std::function<void()> action_;
};

// An interruption waits for this lock, within its few seconds.
std::unique_lock<std::recursive_mutex> DelayInterruption();

}  // namespace linalgd::cli
