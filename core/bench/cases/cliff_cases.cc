// Each line has the server's factorization just past a switch as "ms", and the one just before it
// as the baseline. "growth" is their ratio. A case's last line repeats its worst, as
// "worst_growth".

#include "core/bench/cases/cliff_cases.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "core/cuda/batched/kernel_table.h"
#include "core/cuda/linalg/cholesky/large_cholesky.h"
#include "core/cuda/linalg/qr/blocked_qr.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"

namespace linalgd::bench {
namespace {

using core::Buffer;

enum class More { kOrder, kRow, kColumn, kMatrix };

// From `count` matrices of `rows` x `columns` to one more of something.
struct Step {
  Shape Before() const { return {count, rows, columns}; }
  Shape After() const {
    return {count + (more == More::kMatrix), rows + (more == More::kOrder || more == More::kRow),
            columns + (more == More::kOrder || more == More::kColumn)};
  }
  auto operator<=>(const Step&) const = default;

  More more;
  int64_t count;
  int64_t rows;
  int64_t columns;
};

const char* Baseline(More more) {
  switch (more) {
    case More::kOrder:
      return "one row and column less";
    case More::kRow:
      return "one row less";
    case More::kColumn:
      return "one column less";
    case More::kMatrix:
      return "one matrix less";
  }
  std::abort();
}

Step OrderStep(int64_t count, int64_t order) { return {More::kOrder, count, order, order}; }
Step CountStep(int64_t count, int64_t order) { return {More::kMatrix, count, order, order}; }

// The switches that Route cannot see. One matrix has its solves prepared from order 288 on.
std::vector<Step> ListedSteps(const cudaDeviceProp& gpu, Method method) {
  if (method == Method::kLu) {
    // Panels against batched kernels; their blocks and threads; looking ahead; their reach.
    return {OrderStep(1, 287),  OrderStep(1, 320),  OrderStep(16, 320), CountStep(16, 321),
            CountStep(16, 512), CountStep(1, 600),  CountStep(4, 600),  OrderStep(1, 1024),
            OrderStep(1, 4096), OrderStep(1, 6143), OrderStep(1, 8192), OrderStep(1, 16384)};
  }
  if (method == Method::kCholesky) {
    // A band more; blocks that share a multiprocessor; panels.
    const core::CholeskyPlan plan;
    const int64_t rows_alone = int64_t{plan.most_rows_alone} * gpu.multiProcessorCount;
    return {OrderStep(1, 287),
            OrderStep(2048, 192),
            OrderStep(1024, 256),
            OrderStep(64, 1024),
            OrderStep(1, 4096),
            CountStep(std::max<int64_t>(rows_alone / 256, 1), 256),
            CountStep(std::max<int64_t>(rows_alone / 1024, 1), 1024),
            OrderStep(1, plan.largest_whole)};
  }
  // The reach of the batched kernels; the tree for tall matrices. Then the blocked QR: against
  // those two; a panel in a cluster, and as a tree; a second level; looking ahead.
  return {CountStep(1, 600),
          CountStep(1 + 520 * 520 / 1024, 520),
          {More::kRow, 64, 4096, 128},
          {More::kRow, 1, 16383, 128},
          {More::kColumn, 1, 16384, 128},
          {More::kColumn, 1, 1'000'000, 128},
          {More::kMatrix, 1, 20'000, 128},
          {More::kMatrix, 128, 4096, 128},
          {More::kRow, 1, (1 << 18) - 1, 128},
          {More::kRow, 64, 1024, 600},
          {More::kRow, 1, 8192, 256},
          {More::kColumn, 1, 1'000'000, 192},
          OrderStep(1, 4095)};
}

// Differs between two shapes if the tables give them to different kinds of kernel.
const void* Route(Method method, DType dtype, const Shape& shape) {
  static constexpr char kLargeCholesky = 0;
  static constexpr char kBlockedQr = 0;
  const core::Factors factors = {method, dtype, shape[0], shape[1], shape[2]};
  if (method == Method::kCholesky && core::PrefersLargeCholesky(factors)) return &kLargeCholesky;
  if (core::PrefersBlockedQr(factors)) return &kBlockedQr;
  const auto kernel = core::batched::ChooseFactorKernel(factors);
  return kernel ? kernel->family : nullptr;
}

std::vector<Step> StepsOf(const cudaDeviceProp& gpu, Method method, DType dtype) {
  std::vector<Step> steps = ListedSteps(gpu, method);
  const auto add_if_switch = [&](const Step& step) {
    if (Route(method, dtype, step.Before()) != Route(method, dtype, step.After())) {
      steps.push_back(step);
    }
  };
  for (const int64_t count : {1, 8, 128, 256}) {
    for (int64_t order = 128; order <= 2048; ++order) add_if_switch(OrderStep(count, order));
  }
  for (const int64_t order : {128, 256, 512}) {
    for (int64_t count = 1; count <= 256; ++count) add_if_switch(CountStep(count, order));
  }
  std::sort(steps.begin(), steps.end());
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  return steps;
}

// Gaussian. For Cholesky, a large diagonal makes the lower triangle that of a definite matrix.
absl::StatusOr<Buffer> Input(Harness& harness, Method method, DType dtype, const Shape& shape) {
  LINALGD_ASSIGN_OR_RETURN(Buffer a, harness.Gaussian(dtype, shape, 1));
  if (method == Method::kCholesky) {
    LINALGD_RETURN_IF_ERROR(
        core::Fill(harness.stream(), a.view().With(a.view().layout.Diagonal()), shape[1]));
  }
  return a;
}

absl::StatusOr<Measurement> Measure(Harness& harness, const std::string& name, Method method,
                                    DType dtype, const Step& step) {
  const Shape shape = step.After();
  LINALGD_ASSIGN_OR_RETURN(const Buffer after, Input(harness, method, dtype, shape));
  LINALGD_ASSIGN_OR_RETURN(const Buffer before, Input(harness, method, dtype, step.Before()));
  const auto call = [&](const Buffer& a) -> TimedCall {
    return {[&harness, method, &a] {
      return core::Factorization::Compute(harness.stream(), method, a.view()).status();
    }};
  };
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness.Time({call(after), call(before)}));
  return Measurement{.name = name,
                     .dtype = dtype,
                     .sizes = {{"n", shape[2]}, {"m", shape[1]}, {"count", shape[0]}},
                     .ms = ms[0],
                     .baseline = Baseline(step.more),
                     .baseline_ms = ms[1],
                     .figures = {{"growth", ms[0] / ms[1]}}};
}

absl::Status Sweep(Harness& harness, const std::string& name, Method method, DType dtype) {
  std::optional<Measurement> worst;
  const cudaDeviceProp& gpu = static_cast<core::CudaStream&>(harness.stream()).gpu().properties;
  for (const Step& step : StepsOf(gpu, method, dtype)) {
    if (!harness.Wants(name, dtype, step.After()[2])) continue;
    LINALGD_ASSIGN_OR_RETURN(const Measurement line, Measure(harness, name, method, dtype, step));
    harness.Report(line);
    if (!worst || line.figures[0].second > worst->figures[0].second) worst = line;
  }
  if (worst) {
    worst->figures[0].first = "worst_growth";
    worst->baseline += " (the worst)";
    harness.Report(*worst);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunCliffCases(Harness& harness) {
  absl::Status outcome;
  for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
    const std::string name = absl::StrCat(Name(method), "_cliffs");
    for (const DType dtype : MeasuredDTypes()) {
      if (!harness.Wants(name, dtype)) continue;
      outcome.Update(WithContext(name, Sweep(harness, name, method, dtype)));
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
