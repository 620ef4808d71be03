#include "core/bench/cases/large_cases.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/array/status_macros.h"
#include "core/bench/vendor_solver.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::Factorization;
using core::MutableView;
using core::Stream;
using core::View;

constexpr double kKernelCondition = 1e6;
constexpr int64_t kTallRows = 1'000'000;

// The covariance of a Gaussian process with a squared exponential kernel at random points of the
// plane. The kernel alone is singular to working precision, so the noise sets the condition number.
absl::StatusOr<Buffer> KernelMatrix(Harness& harness, DType dtype, int64_t n) {
  Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer matrix, Buffer::Zeros(stream, {DType::kF64, {n, n}}));
  const MutableView k = matrix.view();
  for (const uint64_t seed : {3, 4}) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer axis, harness.Gaussian(DType::kF64, {n}, seed));
    LINALGD_ASSIGN_OR_RETURN(const Buffer gaps,
                             core::Map(stream, MapKind::kSubtract, axis.view({n, 1}), axis.view()));
    const MutableView d = gaps.view();
    LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kMultiply, d, d, d));
    LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kSubtract, k, d, k));
  }
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kExp, k, {}, k));

  // Power iteration, from the vector of ones.
  LINALGD_ASSIGN_OR_RETURN(Buffer v, core::Reduce(stream, ReduceKind::kSum, k, 1));
  for (int step = 0; step < 20; ++step) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer norm, core::Reduce(stream, ReduceKind::kNorm, v.view()));
    LINALGD_RETURN_IF_ERROR(
        core::MapInto(stream, MapKind::kDivide, v.view(), norm.view(), v.view()));
    LINALGD_ASSIGN_OR_RETURN(v, core::Matmul(stream, k, v.view()));
  }
  LINALGD_ASSIGN_OR_RETURN(const Buffer noise, core::Reduce(stream, ReduceKind::kNorm, v.view()));
  LINALGD_RETURN_IF_ERROR(core::Scal(stream, noise.view(), 1 / kKernelCondition));
  const MutableView diagonal = k.With(k.layout.Diagonal());
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kAdd, diagonal, noise.view(), diagonal));
  return core::Clone(stream, k, dtype);
}

absl::StatusOr<Buffer> ColumnNorms(Stream& stream, const View& x) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer sizes, core::Map(stream, MapKind::kAbs, x));
  return core::Reduce(stream, ReduceKind::kSum, sizes.view(), 0);
}

// LAPACK's |b - A x| / (|A| |x| eps) of the worst column, in 1-norms and computed in f64.
absl::StatusOr<double> SolveRatio(Harness& harness, const View& a, const View& x, const View& b) {
  Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer wide_a, core::Clone(stream, a, DType::kF64));
  LINALGD_ASSIGN_OR_RETURN(const Buffer wide_x, core::Clone(stream, x, DType::kF64));
  LINALGD_ASSIGN_OR_RETURN(const Buffer wide_b, core::Clone(stream, b, DType::kF64));
  LINALGD_ASSIGN_OR_RETURN(const Buffer ax, core::Matmul(stream, wide_a.view(), wide_x.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer residual,
                           core::Map(stream, MapKind::kSubtract, wide_b.view(), ax.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer r_norms, ColumnNorms(stream, residual.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer x_norms, ColumnNorms(stream, wide_x.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer a_norms, ColumnNorms(stream, wide_a.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer quotients,
                           core::Map(stream, MapKind::kDivide, r_norms.view(), x_norms.view()));
  LINALGD_ASSIGN_OR_RETURN(const double worst, harness.MaxAbs(quotients.view()));
  LINALGD_ASSIGN_OR_RETURN(const double a_norm, harness.MaxAbs(a_norms.view()));
  return worst / a_norm / a.dtype.epsilon();
}

absl::Status PrepareAndRun(const TimedCall& call) {
  LINALGD_RETURN_IF_ERROR(call.prepare());
  return call.run();
}

// The cases of one matrix, which both we and the vendor have factorized.
class LargeCases {
 public:
  LargeCases(Harness& harness, Method method, View a, const Factorization& ours,
             VendorSolver& theirs)
      : harness_(harness), method_(method), a_(std::move(a)), ours_(ours), theirs_(theirs) {}

  // Makes `count` right-hand sides, for which there is an exact solution, and checks both solvers.
  absl::Status UseRightHandSides(int64_t count) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer x,
                             harness_.Gaussian(a_.dtype, {a_.shape()[1], count}, 2));
    LINALGD_ASSIGN_OR_RETURN(b_, core::Matmul(stream(), a_, x.view()));
    LINALGD_RETURN_IF_ERROR(theirs_.SetRightHandSides(b_->view()));
    LINALGD_RETURN_IF_ERROR(PrepareAndRun(theirs_.Solve()));
    LINALGD_ASSIGN_OR_RETURN(const Buffer found, ours_.Solve(stream(), b_->view()));
    LINALGD_ASSIGN_OR_RETURN(ratio_, SolveRatio(harness_, a_, found.view(), b_->view()));
    LINALGD_ASSIGN_OR_RETURN(baseline_ratio_,
                             SolveRatio(harness_, a_, theirs_.Solution(), b_->view()));
    // At the largest orders, any LU with partial pivoting nears LAPACK's limit of 30.
    if (ratio_ < 30 || (a_.shape()[1] > 4096 && ratio_ <= 3 * baseline_ratio_)) {
      return absl::OkStatus();
    }
    return absl::InternalError(
        absl::StrCat("the solve ratio is ", ratio_, ", and the vendor's ", baseline_ratio_));
  }

  absl::Status Factor(const std::string& name) {
    const auto ours = [&] { return Factorization::Compute(stream(), method_, a_).status(); };
    return TimeAndReport(name, false, {ours}, theirs_.factor_name(), theirs_.Factor());
  }

  absl::Status Solve(const std::string& name) {
    const auto ours = [&] { return ours_.Solve(stream(), b_->view()).status(); };
    return TimeAndReport(name, true, {ours}, theirs_.solve_name(), theirs_.Solve());
  }

  absl::Status FactorAndSolve(const std::string& name) {
    const auto ours = [&] {
      LINALGD_ASSIGN_OR_RETURN(const auto factors, Factorization::Compute(stream(), method_, a_));
      return factors->Solve(stream(), b_->view()).status();
    };
    const auto both = [](const auto& first, const auto& second) {
      return [=] {
        LINALGD_RETURN_IF_ERROR(first());
        return second();
      };
    };
    const TimedCall factor = theirs_.Factor();
    const TimedCall solve = theirs_.Solve();
    return TimeAndReport(name, true, {ours},
                         absl::StrCat(theirs_.factor_name(), " + ", theirs_.solve_name()),
                         {both(factor.run, solve.run), both(factor.prepare, solve.prepare)});
  }

 private:
  Stream& stream() { return harness_.stream(); }

  absl::Status TimeAndReport(const std::string& name, bool solves, const TimedCall& ours,
                             const std::string& baseline, const TimedCall& theirs) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer spare, Buffer::Uninitialized(stream(), a_.type()));
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness_.Time({ours, theirs}));
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> copy_ms,
                             harness_.Time({harness_.DeviceCopy(a_, spare.view())}));
    Measurement line = {.name = name,
                        .dtype = a_.dtype,
                        .sizes = {{"n", a_.shape()[1]}},
                        .ms = ms[0],
                        .baseline = baseline,
                        .baseline_ms = ms[1],
                        .copy_ms = copy_ms[0],
                        .figures = {{"ratio", ratio_}, {"baseline_ratio", baseline_ratio_}}};
    if (a_.shape()[0] != a_.shape()[1]) line.sizes.emplace_back("m", a_.shape()[0]);
    if (solves) line.sizes.emplace_back("rhs", b_->type().shape[1]);
    harness_.Report(line);
    return absl::OkStatus();
  }

  Harness& harness_;
  const Method method_;
  const View a_;
  const Factorization& ours_;
  VendorSolver& theirs_;
  std::optional<Buffer> b_;
  double ratio_ = 0;
  double baseline_ratio_ = 0;
};

// The names of the cases to run on a matrix. An empty one is left out.
struct CaseNames {
  std::string factor;
  std::string factor_and_solve;
  std::string solve;
};

CaseNames SquareCaseNames(Method method) {
  switch (method) {
    case Method::kLu:
      return {.factor = "lu", .solve = "lu_solve"};
    case Method::kCholesky:
      return {"cholesky", "cholesky_and_solve", "cholesky_solve"};
    case Method::kQr:
      return {.factor = "qr", .factor_and_solve = "qr_and_solve"};
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

absl::StatusOr<Buffer> Input(Harness& harness, Method method, DType dtype, const Shape& shape) {
  switch (method) {
    case Method::kLu:
    case Method::kQr:
      return harness.Gaussian(dtype, shape, 1);
    case Method::kCholesky:
      return KernelMatrix(harness, dtype, shape[0]);
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

absl::Status RunOn(Harness& harness, Method method, DType dtype, const Shape& shape,
                   const CaseNames& names) {
  const auto wanted = [&](const std::string& name) {
    return !name.empty() && harness.Wants(name, dtype);
  };
  if (!wanted(names.factor) && !wanted(names.factor_and_solve) && !wanted(names.solve)) {
    return absl::OkStatus();
  }
  LINALGD_ASSIGN_OR_RETURN(const Buffer a, Input(harness, method, dtype, shape));
  LINALGD_ASSIGN_OR_RETURN(const auto ours,
                           Factorization::Compute(harness.stream(), method, a.view()));
  LINALGD_ASSIGN_OR_RETURN(VendorSolver theirs, VendorSolver::Create(harness, method, a.view()));
  LINALGD_RETURN_IF_ERROR(PrepareAndRun(theirs.Factor()));

  LargeCases cases(harness, method, a.view(), *ours, theirs);
  LINALGD_RETURN_IF_ERROR(cases.UseRightHandSides(1));
  if (wanted(names.factor)) LINALGD_RETURN_IF_ERROR(cases.Factor(names.factor));
  if (wanted(names.factor_and_solve)) {
    LINALGD_RETURN_IF_ERROR(cases.FactorAndSolve(names.factor_and_solve));
  }
  if (!wanted(names.solve)) return absl::OkStatus();
  for (const int64_t count : {1, 16, 1024}) {
    LINALGD_RETURN_IF_ERROR(cases.UseRightHandSides(count));
    LINALGD_RETURN_IF_ERROR(cases.Solve(names.solve));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunLargeCases(Harness& harness) {
  absl::Status outcome;
  const auto run = [&](Method method, DType dtype, const Shape& shape, const CaseNames& names) {
    outcome.Update(WithContext(absl::StrCat(Name(method), " ", dtype.name(), " ", ToString(shape)),
                               RunOn(harness, method, dtype, shape, names)));
  };
  std::vector<DType> dtypes = MeasuredDTypes();
  // The widest first.
  std::stable_sort(dtypes.begin(), dtypes.end(),
                   [](DType a, DType b) { return a.size() > b.size(); });
  for (const DType dtype : dtypes) {
    for (const MethodRow& method : kMethods) {
      if (method.triangles.empty() || method.triangular) continue;
      for (const int64_t n : harness.Sizes({512, 1024, 2048, 4096, 8192, 16384})) {
        run(method.kind, dtype, {n, n}, SquareCaseNames(method.kind));
      }
    }
    for (const int64_t n : {8, 64, 128}) {
      if (!harness.Wants("least_squares", dtype, n)) continue;
      run(Method::kQr, dtype, {kTallRows, n}, {.factor_and_solve = "least_squares"});
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
