#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "linalgd/v1/ops.pb.h"

namespace linalgd::internal {

// Names a thread. Unlike std::thread::id, it is never used again.
using Caller = uint64_t;
// For the client's own ops, which the server never skips.
inline constexpr Caller kNoCaller = 0;
Caller ThisCaller();

// Which thread must hear of a failed op, and what the ops that were lost with it left undone.
//
// A thread hears of a failure if an op of its own failed or was skipped. Until it has heard, its
// further ops are skipped too, and so is the next op of any thread on an array that it failed to
// write. The Python client's _failures.py has the same rules.
//
// Not thread-safe.
class Failures {
 public:
  // While this is true, no op is skipped and there is nothing to report.
  bool empty() const { return reports_.empty(); }

  // Notes that `op` has failed, and returns the cause to give for the ops skipped behind it.
  std::string Fail(const v1::Op& op, Caller caller, const v1::Error& error);
  void Skip(const v1::Op& op, Caller caller, const std::string& cause);
  // Whether a new op must be left out. If so, its caller has something to hear.
  bool Skips(const v1::Op& op, Caller caller);

  // What `caller` has yet to hear, once.
  absl::Status Take(Caller caller);
  // The same for some thread that has ended.
  absl::Status TakeForEndedThread();

  void Forget(absl::Span<const uint64_t> freed);

 private:
  struct Report {
    absl::Status status;
    std::string cause;
    int64_t skipped = 0;
  };

  void NoteUndone(const v1::Op& op, Caller caller);

  std::map<Caller, Report> reports_;
  // By handle: why it was never created, and whose write it misses that nobody has heard of.
  std::map<uint64_t, std::string> missing_;
  std::map<uint64_t, Caller> stale_;
};

}  // namespace linalgd::internal
