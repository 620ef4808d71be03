#pragma once

#include <chrono>

namespace linalgd::internal {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr Deadline kNoDeadline = Deadline::max();

// A timeout of zero means no limit, and so does one that the clock could not count.
inline Deadline DeadlineAfter(std::chrono::milliseconds timeout) {
  const bool limited = timeout.count() > 0 && timeout < std::chrono::years(100);
  return limited ? Clock::now() + timeout : kNoDeadline;
}

}  // namespace linalgd::internal
