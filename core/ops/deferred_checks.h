#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_set>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/replay.h"
#include "core/runtime/device.h"

namespace linalgd::core {

// Checks that a stream has been given, and whose outcome the host has not waited for.
//
// An operation that takes one of these goes on as if its checks had passed. After one that fails,
// its result has no meaning, but it reads and writes only inside its buffers. The caller lets
// nobody see such a result, or anything computed from it, before Settle.
class DeferredChecks {
 public:
  using Refusal = std::function<absl::Status(const Fault&)>;

  struct Failure {
    int op;
    absl::Status refusal;
  };

  // The checks from now on belong to `op`, which has had none so far.
  void BeginOp(int op);

  // Queues a check that all `integers` are from `lowest` to `highest`.
  absl::Status Require(Stream& stream, const View& integers, int64_t lowest, int64_t highest,
                       Refusal refusal);
  // Whether this is the first question about `subject`, so that its check is still to be made.
  bool IsNew(uint64_t subject) { return subjects_.insert(subject).second; }
  // For a replay of the work that made `others`.
  void Add(const DeferredChecks& others);

  // Waits, unless there is no check, and gives the first that failed. Afterwards there are none.
  absl::StatusOr<std::optional<Failure>> Settle(Stream& stream);

 private:
  struct Check {
    int64_t id;
    Refusal refusal;
  };

  int64_t last_id_ = 0;
  std::vector<Check> checks_;
  std::unordered_set<uint64_t> subjects_;
};

}  // namespace linalgd::core
