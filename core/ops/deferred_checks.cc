#include "core/ops/deferred_checks.h"

#include <algorithm>
#include <utility>

#include "core/array/status_macros.h"

namespace linalgd::core {
namespace {

// An id is the same in each call of a program, since a recording has its checks' ids in it.
constexpr int64_t kIdsPerOp = 256;

}  // namespace

void DeferredChecks::BeginOp(int op) { last_id_ = op * kIdsPerOp; }

absl::Status DeferredChecks::Require(Stream& stream, const View& integers, int64_t lowest,
                                     int64_t highest, Refusal refusal) {
  if (integers.layout.count() == 0) return absl::OkStatus();
  checks_.push_back({++last_id_, std::move(refusal)});
  return stream.replays().Check(integers, {last_id_, lowest, highest});
}

void DeferredChecks::Add(const DeferredChecks& others) {
  checks_.insert(checks_.end(), others.checks_.begin(), others.checks_.end());
}

absl::StatusOr<std::optional<DeferredChecks::Failure>> DeferredChecks::Settle(Stream& stream) {
  if (checks_.empty()) return std::nullopt;
  const std::vector<Check> checks = std::exchange(checks_, {});
  LINALGD_ASSIGN_OR_RETURN(const Fault fault, stream.replays().TakeFault());
  if (fault.check == 0) return std::nullopt;
  const auto failed = std::ranges::find(checks, fault.check, &Check::id);
  if (failed == checks.end()) return absl::InternalError("an unknown check has failed");
  return Failure{static_cast<int>(fault.check / kIdsPerOp), failed->refusal(fault)};
}

}  // namespace linalgd::core
