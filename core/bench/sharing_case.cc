#include "core/bench/sharing_case.h"

#include <chrono>
#include <future>
#include <thread>

#include "core/array/status_macros.h"
#include "core/array_ops.h"
#include "core/factorization.h"

namespace linalgd::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kOrder = 16384;
constexpr int kMeans = 10;
// Enough for the factorization to have filled the GPU.
constexpr std::chrono::milliseconds kHeadStart(10);

double MsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

absl::StatusOr<double> TimeMeans(core::Stream& stream, const core::View& ones) {
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < kMeans; ++i) {
    LINALGD_ASSIGN_OR_RETURN(const core::Buffer mean,
                             core::Reduce(stream, ReduceKind::kMean, ones));
    LINALGD_ASSIGN_OR_RETURN(const HostArray value, core::ToHost(stream, mean.view()));
    if (value.ToDoubles()[0] != 1) return absl::InternalError("the mean of ones is not 1");
  }
  return MsSince(start);
}

absl::StatusOr<double> TimeLu(core::Stream& stream, const core::View& a) {
  const Clock::time_point start = Clock::now();
  LINALGD_RETURN_IF_ERROR(core::Factorization::Compute(stream, Method::kLu, a).status());
  LINALGD_RETURN_IF_ERROR(stream.Synchronize());
  return MsSince(start);
}

}  // namespace

// Runs once, on the host's clock and without warm-up, since first uses are what could stall.
absl::Status RunSharingCase(Harness& harness) {
  if (!harness.Wants("means_during_lu", DType::kF64)) return absl::OkStatus();
  core::Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const auto other, harness.device().NewStream({}));
  LINALGD_ASSIGN_OR_RETURN(const core::Buffer a,
                           harness.Gaussian(DType::kF64, {kOrder, kOrder}, 1));
  LINALGD_ASSIGN_OR_RETURN(const core::Buffer ones,
                           core::Buffer::Uninitialized(stream, {DType::kF64, {1 << 20}}));
  LINALGD_RETURN_IF_ERROR(core::Fill(stream, ones.view(), 1));
  LINALGD_RETURN_IF_ERROR(stream.Synchronize());
  LINALGD_ASSIGN_OR_RETURN(const double alone, TimeMeans(stream, ones.view()));

  auto lu = std::async(std::launch::async, [&] { return TimeLu(*other, a.view()); });
  std::this_thread::sleep_for(kHeadStart);
  LINALGD_ASSIGN_OR_RETURN(const double beside, TimeMeans(stream, ones.view()));
  LINALGD_ASSIGN_OR_RETURN(const double lu_ms, lu.get());
  harness.Report({.name = "means_during_lu",
                  .dtype = DType::kF64,
                  .sizes = {{"n", kOrder}},
                  .ms = beside,
                  .baseline = "the same means alone",
                  .baseline_ms = alone,
                  .figures = {{"lu_ms", lu_ms}}});
  return absl::OkStatus();
}

}  // namespace linalgd::bench
