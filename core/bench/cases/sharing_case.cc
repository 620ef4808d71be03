#include "core/bench/cases/sharing_case.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include "core/array/status_macros.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/reduce.h"

namespace linalgd::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kOrder = 16384;
constexpr int kMeans = 10;
// Enough for the factorization to have filled the GPU.
constexpr std::chrono::milliseconds kHeadStart(10);
// The factorizations of the loop, and the time between two means beside it.
constexpr int kLus = 8;
constexpr std::chrono::microseconds kInterval(1000);

double MsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

absl::Status TakeMean(core::Stream& stream, const core::View& ones) {
  LINALGD_ASSIGN_OR_RETURN(const core::Buffer mean, core::Reduce(stream, ReduceKind::kMean, ones));
  LINALGD_ASSIGN_OR_RETURN(const HostArray value, core::ToHost(stream, mean.view()));
  return value.ToDoubles()[0] == 1 ? absl::OkStatus()
                                   : absl::InternalError("the mean of ones is not 1");
}

absl::StatusOr<double> TimeMeans(core::Stream& stream, const core::View& ones) {
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < kMeans; ++i) LINALGD_RETURN_IF_ERROR(TakeMean(stream, ones));
  return MsSince(start);
}

// The mean time of `count` factorizations in a row, which start on a thread of their own.
std::future<absl::StatusOr<double>> StartLus(core::Stream& stream, const core::View& a, int count) {
  return std::async(std::launch::async, [&stream, a, count]() -> absl::StatusOr<double> {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < count; ++i) {
      LINALGD_RETURN_IF_ERROR(core::Factorization::Compute(stream, Method::kLu, a).status());
      LINALGD_RETURN_IF_ERROR(stream.Synchronize());
    }
    return MsSince(start) / count;
  });
}

// Runs once and without warm-up, since first uses are what could stall.
absl::Status MeansDuringLu(Harness& harness, const core::View& ones, core::Stream& other,
                           const core::View& a) {
  LINALGD_ASSIGN_OR_RETURN(const double alone, TimeMeans(harness.stream(), ones));
  auto lu = StartLus(other, a, 1);
  std::this_thread::sleep_for(kHeadStart);
  LINALGD_ASSIGN_OR_RETURN(const double beside, TimeMeans(harness.stream(), ones));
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

// A mean's time counts from when it was due, so that a stall shows in all that it holds up.
absl::Status MeanP99DuringLu(Harness& harness, const core::View& ones, core::Stream& other,
                             const core::View& a) {
  LINALGD_RETURN_IF_ERROR(StartLus(other, a, 1).get().status());
  LINALGD_ASSIGN_OR_RETURN(const double lu_alone, StartLus(other, a, 1).get());
  auto lus = StartLus(other, a, kLus);
  std::vector<double> ms;
  Clock::time_point due = Clock::now();
  do {
    due += kInterval;
    while (Clock::now() < due) std::this_thread::yield();
    LINALGD_RETURN_IF_ERROR(TakeMean(harness.stream(), ones));
    ms.push_back(MsSince(due));
  } while (lus.wait_for(Clock::duration::zero()) != std::future_status::ready);
  LINALGD_ASSIGN_OR_RETURN(const double lu_ms, lus.get());
  std::sort(ms.begin(), ms.end());
  harness.Report(
      {.name = "mean_p99_during_lu",
       .dtype = DType::kF64,
       .sizes = {{"n", kOrder}, {"count", std::ssize(ms)}},
       .ms = ms[ms.size() * 99 / 100],
       .baseline = "one LU alone",
       .baseline_ms = lu_alone,
       .figures = {{"p50_ms", ms[ms.size() / 2]}, {"max_ms", ms.back()}, {"lu_ms", lu_ms}}});
  return absl::OkStatus();
}

}  // namespace

// These are timed on the host's clock.
absl::Status RunSharingCase(Harness& harness) {
  const bool first_means = harness.Wants("means_during_lu", DType::kF64);
  const bool percentile = harness.Wants("mean_p99_during_lu", DType::kF64);
  if (!first_means && !percentile) return absl::OkStatus();
  core::Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const auto other, harness.device().NewStream({}));
  LINALGD_ASSIGN_OR_RETURN(const core::Buffer a,
                           harness.Gaussian(DType::kF64, {kOrder, kOrder}, 1));
  LINALGD_ASSIGN_OR_RETURN(const core::Buffer ones,
                           core::Buffer::Uninitialized(stream, {DType::kF64, {1 << 20}}));
  LINALGD_RETURN_IF_ERROR(core::Fill(stream, ones.view(), 1));
  LINALGD_RETURN_IF_ERROR(stream.Synchronize());
  if (first_means) LINALGD_RETURN_IF_ERROR(MeansDuringLu(harness, ones.view(), *other, a.view()));
  return percentile ? MeanP99DuringLu(harness, ones.view(), *other, a.view()) : absl::OkStatus();
}

}  // namespace linalgd::bench
