#include "server/ops/program/run_steps.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"
#include "core/ops/deferred_checks.h"
#include "core/program/segments.h"
#include "server/ops/factorization_ops.h"
#include "server/ops/program/recorder.h"

namespace linalgd::server {
namespace {

// These two are parts of DeviceProfile::long_seconds. A segment is a short op, so that a program
// gives way between its segments. A longer step gains nothing, since it hides the next one's
// launch.
constexpr double kLongestSegment = 0.5;
constexpr double kLongestRecordedStep = 0.05;
// No step takes less, whatever its work.
constexpr double kFewestSeconds = 1e-6;
// Up to this size a copy takes no longer than its launch.
constexpr int64_t kMostCopiedBytes = 256 << 10;

class StepRunner {
 public:
  StepRunner(RunContext& context, const Recipe& recipe, Frame& frame)
      : context_(context), stream_(*context.stream), recipe_(recipe), frame_(frame) {}

  absl::Status RunFirstCall(uint64_t handle) {
    std::vector<core::StepNeeds> needs;
    for (const core::Step& step : recipe_.graph.steps) {
      LINALGD_ASSIGN_OR_RETURN(const core::StepNeeds own, RunAlone(step));
      if (needs.size() < ReplayCache::kMostSteps) needs.push_back(own);
    }
    const core::SegmentLimits limits = {kLongestSegment * context_.profile.long_seconds,
                                        ReplayCache::kMostBlockBytes, kMostCopiedBytes};
    context_.replays.Add(handle, core::PlanSegments(recipe_.graph, needs, limits));
    return absl::OkStatus();
  }

  absl::Status RunLaterCall(std::vector<Replayer>& replayers) {
    size_t next = 0;
    const auto run_up_to = [&](size_t end) {
      for (; next < end; ++next)
        LINALGD_RETURN_IF_ERROR(RunAlone(recipe_.graph.steps[next]).status());
      return absl::OkStatus();
    };
    for (Replayer& replayer : replayers) {
      LINALGD_RETURN_IF_ERROR(run_up_to(replayer.segment().first));
      LINALGD_RETURN_IF_ERROR(context_.check_wanted());
      if (replayer.segment().has_effects) LINALGD_RETURN_IF_ERROR(Settle());
      LINALGD_ASSIGN_OR_RETURN(const bool done,
                               replayer.Replay(context_, recipe_, frame_, checks_));
      if (done) next = replayer.segment().end;
    }
    return run_up_to(recipe_.graph.steps.size());
  }

  // Waits for the deferred checks. Once one has failed, that is the answer for good.
  absl::Status Settle() {
    const auto failure = checks_.Settle(stream_);
    settled_.Update(failure.status());
    if (failure.ok() && *failure) {
      settled_.Update(
          BlameOp(recipe_.source, (*failure)->op, WithFailureReason((*failure)->refusal)));
    }
    return settled_;
  }

 private:
  absl::StatusOr<core::StepNeeds> RunAlone(const core::Step& step) {
    LINALGD_RETURN_IF_ERROR(context_.check_wanted());
    const DeviceProfile& profile = context_.profile;
    const bool has_effect = recipe_.graph.HasEffect(step);
    core::StepNeeds needs = {.draws = recipe_.source.ops(step.op).has_random()};
    const uint64_t bytes_before = stream_.usage().bytes;
    LINALGD_RETURN_IF_ERROR(frame_.Run(step, [&](Cost cost, auto queue) {
      needs.seconds = std::max(cost.flops / profile.flops_per_second, kFewestSeconds);
      const bool is_long = needs.seconds >= profile.long_seconds;
      const bool is_brief = needs.seconds <= kLongestRecordedStep * profile.long_seconds;
      if (has_effect || is_long) LINALGD_RETURN_IF_ERROR(Settle());
      // Where failed matrices are allowed, not waiting costs a pass over the result.
      const bool defers = step.may_fail ? !has_effect && !is_long : is_brief;
      return context_.Admit(cost, [&] {
        checks_.BeginOp(step.op);
        if (defers) context_.checks = &checks_;
        const absl::Cleanup leave = [&] { context_.checks = nullptr; };
        const int64_t host_uses_before = stream_.usage().host_uses;
        LINALGD_RETURN_IF_ERROR(queue());
        needs.recordable = is_brief && stream_.usage().host_uses == host_uses_before;
        return absl::OkStatus();
      });
    }));
    needs.bytes = static_cast<int64_t>(stream_.usage().bytes - bytes_before);
    return needs;
  }

  RunContext& context_;
  core::Stream& stream_;
  const Recipe& recipe_;
  Frame& frame_;
  core::DeferredChecks checks_;
  absl::Status settled_;
};

}  // namespace

absl::Status RunSteps(RunContext& context, uint64_t handle, const Recipe& recipe, Frame& frame) {
  if (context.has_unsettled_checks) {
    LINALGD_RETURN_IF_ERROR(context.stream->replays().TakeFault().status());
  }
  context.has_unsettled_checks = true;
  StepRunner runner(context, recipe, frame);
  std::vector<Replayer>* const replayers = context.replays.Find(handle);
  absl::Status status =
      replayers != nullptr ? runner.RunLaterCall(*replayers) : runner.RunFirstCall(handle);
  // A check that failed comes before whatever stopped the steps.
  LINALGD_RETURN_IF_ERROR(runner.Settle());
  context.has_unsettled_checks = false;
  return status;
}

}  // namespace linalgd::server
