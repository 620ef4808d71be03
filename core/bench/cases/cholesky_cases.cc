// Each line has the time of the server's Cholesky as "ms", and as "kernel_ms" that of
// core/cuda/linalg/cholesky, whether the server takes it or not. Both include preparing the solves.
// In `cholesky_plans`, "ms" is that of a plan and the baseline is the default one.

#include "core/bench/cases/cholesky_cases.h"

#include <cmath>

#include "core/bench/vendor_solver.h"
#include "core/cuda/linalg/cholesky/large_cholesky.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/vendor.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::CholeskyPlan;
using core::Factorization;
using core::Memory;
using core::MutableView;
using core::View;

absl::StatusOr<Buffer> Gram(core::Stream& stream, const View& x) {
  return core::Matmul(stream, x, x.With(x.layout.Transposed()));
}

// G G^T + I, for a Gaussian G of 64 columns.
absl::StatusOr<Buffer> Input(Harness& harness, DType dtype, int64_t count, int64_t n) {
  core::Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer g, harness.Gaussian(dtype, {count, n, 64}, 1));
  LINALGD_ASSIGN_OR_RETURN(Buffer a, Gram(stream, g.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer one, core::FromDoubles(stream, {dtype, {}}, {1}));
  const MutableView diagonal = a.view().With(a.view().layout.Diagonal());
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kAdd, diagonal, one.view(), diagonal));
  return a;
}

// What the server does for a Cholesky that it gives to LargeCholesky.
absl::StatusOr<std::unique_ptr<Factorization>> ByKernel(Harness& harness, const View& a,
                                                        const CholeskyPlan& plan) {
  auto& stream = static_cast<core::CudaStream&>(harness.stream());
  LINALGD_ASSIGN_OR_RETURN(const FactorizationType type,
                           FactorizeResult(Method::kCholesky, a.type(), {}));
  core::Factors factors = core::Factors::For(type);
  LINALGD_RETURN_IF_ERROR(factors.Allocate(stream));
  LINALGD_RETURN_IF_ERROR(stream.RunAtPriorityFor({a.layout.count(), factors.rows}, [&] {
    return core::LargeCholesky(stream, a, factors, plan);
  }));
  return Factorization::Adopt(stream, type, std::move(factors));
}

TimedCall KernelCall(Harness& harness, const View& a, const CholeskyPlan& plan) {
  return {[&harness, a, plan] { return ByKernel(harness, a, plan).status(); }};
}

// The largest element of L L^T - A, in units of sqrt(n) eps times the largest of A.
absl::StatusOr<double> CheckKernel(Harness& harness, const View& a, const CholeskyPlan& plan) {
  core::Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const auto factors, ByKernel(harness, a, plan));
  LINALGD_ASSIGN_OR_RETURN(const Buffer l, factors->Extract(stream, Part::kL));
  LINALGD_ASSIGN_OR_RETURN(const Buffer rest, Gram(stream, l.view()));
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kSubtract, rest.view(), a, rest.view()));
  LINALGD_ASSIGN_OR_RETURN(const double error, harness.MaxAbs(rest.view()));
  LINALGD_ASSIGN_OR_RETURN(const double largest, harness.MaxAbs(a));
  const double ratio = error / (std::sqrt(a.shape()[1]) * a.dtype.epsilon() * largest);
  if (ratio < 30) return ratio;
  return absl::InternalError(absl::StrCat("the ratio of L L^T - A is ", ratio));
}

// The matrices are symmetric, so a plain copy is column-major too.
template <typename T>
absl::StatusOr<double> TimePotrfBatched(Harness& harness, const View& a) {
  core::Stream& stream = harness.stream();
  const int count = static_cast<int>(a.shape()[0]);
  const int n = static_cast<int>(a.shape()[1]);
  LINALGD_ASSIGN_OR_RETURN(const Buffer copy, Buffer::Uninitialized(stream, a.type()));
  LINALGD_ASSIGN_OR_RETURN(const Memory list, stream.Allocate(count * sizeof(T*)));
  LINALGD_ASSIGN_OR_RETURN(const Memory info, stream.Allocate(count * sizeof(int)));
  LINALGD_RETURN_IF_CUDA_ERROR(core::kernels::MatrixBatch<T>::ListPointers(
      harness.queue(), core::MatricesOf<T>(copy.view()).data, int64_t{n} * n, count,
      list.as<T*>()));
  const auto run = [&] {
    return core::VendorStatus(
        core::Vendor<T>::kPotrfBatched(harness.solver(), CUBLAS_FILL_MODE_LOWER, n, list.as<T*>(),
                                       n, info.as<int>(), count),
        "potrfBatched");
  };
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms,
                           harness.Time({{run, harness.DeviceCopy(a, copy.view()).run}}));
  return ms[0];
}

// The baseline is the faster of potrfBatched, and potrf on one matrix times their count.
absl::Status Measure(Harness& harness, const char* name, DType dtype, int64_t count, int64_t n) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer input, Input(harness, dtype, count, n));
  const View a = input.view();
  LINALGD_ASSIGN_OR_RETURN(const double ratio, CheckKernel(harness, a, {}));
  LINALGD_ASSIGN_OR_RETURN(VendorSolver single,
                           VendorSolver::Create(harness, Method::kCholesky, input.view({n, n})));
  const auto server = [&] {
    return Factorization::Compute(harness.stream(), Method::kCholesky, a).status();
  };
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms,
                           harness.Time({{server}, KernelCall(harness, a, {}), single.Factor()}));
  Measurement line = {.name = name,
                      .dtype = dtype,
                      .sizes = {{"n", n}, {"count", count}},
                      .ms = ms[0],
                      .baseline = single.factor_name(),
                      .baseline_ms = static_cast<double>(count) * ms[2]};
  if (count > 1) {
    LINALGD_ASSIGN_OR_RETURN(const double batched_ms, VisitReal(dtype, [&]<typename T>(T) {
                               return TimePotrfBatched<T>(harness, a);
                             }));
    if (batched_ms < line.baseline_ms) {
      line.baseline = "potrfBatched";
      line.baseline_ms = batched_ms;
    }
  }
  line.figures = {
      {"kernel_ms", ms[1]}, {"kernel_speedup", line.baseline_ms / ms[1]}, {"ratio", ratio}};
  harness.Report(line);
  return absl::OkStatus();
}

absl::Status MeasurePlans(Harness& harness, DType dtype, int64_t count, int64_t n) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer a, Input(harness, dtype, count, n));
  std::vector<CholeskyPlan> plans;
  for (const int most_rows_alone : {0, 1 << 20}) {
    plans.push_back({.largest_whole = static_cast<int>(n), .most_rows_alone = most_rows_alone});
  }
  if (n > 2048) {
    for (const int most_rows_alone : {0, 32, 128}) {
      plans.push_back({.most_rows_alone = most_rows_alone});
    }
  }
  for (const int largest_whole : {2048, 3072, 4608, 6144, 8192}) {
    for (const int panel : {512, 1024, 2048}) {
      if (largest_whole < n) plans.push_back({largest_whole, panel});
    }
  }
  for (const CholeskyPlan& plan : plans) {
    LINALGD_RETURN_IF_ERROR(CheckKernel(harness, a.view(), plan).status());
    LINALGD_ASSIGN_OR_RETURN(
        const std::vector<double> ms,
        harness.Time({KernelCall(harness, a.view(), plan), KernelCall(harness, a.view(), {})}));
    harness.Report({.name = "cholesky_plans",
                    .dtype = dtype,
                    .sizes = {{"n", n},
                              {"count", count},
                              {"whole", plan.largest_whole},
                              {"panel", plan.panel},
                              {"alone", plan.most_rows_alone}},
                    .ms = ms[0],
                    .baseline = "the default plan",
                    .baseline_ms = ms[1]});
  }
  return absl::OkStatus();
}

// As count and order. Those up to order 512 show where the batched kernels should hand over.
constexpr std::pair<int64_t, int64_t> kBatches[] = {
    {8, 129}, {4096, 129}, {2048, 160}, {8, 192},   {2048, 192}, {2048, 193},
    {8, 256}, {1024, 256}, {512, 384},  {8, 512},   {256, 512},  {256, 513},
    {2, 600}, {128, 600},  {8, 1024},   {64, 1024}, {2, 2048},   {16, 2048}};
constexpr std::pair<int64_t, int64_t> kPlanned[] = {{1, 1024}, {1, 2048},  {1, 4096},
                                                    {1, 8192}, {1, 16384}, {32, 256},
                                                    {8, 1024}, {16, 1024}, {64, 1024}};

}  // namespace

absl::Status RunCholeskyCases(Harness& harness) {
  absl::Status outcome;
  for (const DType dtype : MeasuredDTypes()) {
    const auto measure = [&](const char* name, int64_t count, int64_t n) {
      if (!harness.Wants(name, dtype, n)) return;
      outcome.Update(WithContext(absl::StrCat(name, " ", dtype.name(), ToString({count, n, n})),
                                 Measure(harness, name, dtype, count, n)));
    };
    for (const int64_t n :
         harness.Sizes({128, 256, 512, 1024, 2048, 4095, 4096, 8191, 8192, 16384})) {
      measure("large_cholesky", 1, n);
    }
    for (const auto& [count, n] : kBatches) measure("large_cholesky_batch", count, n);
    for (const auto& [count, n] : kPlanned) {
      if (!harness.Wants("cholesky_plans", dtype, n)) continue;
      outcome.Update(WithContext("cholesky_plans", MeasurePlans(harness, dtype, count, n)));
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
