// The baseline is the faster of the vendor's call for each matrix and its batched one. "error" is
// the largest residual of a system that has a solution, in roundings of its largest right-hand
// side.

#include "core/bench/cases/qr_cases.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/bench/vendor_batch.h"
#include "core/bench/vendor_solver.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::Factorization;
using core::View;

struct Baseline {
  std::string name;
  TimedCall call;
};

// One call that makes all of `calls` in turn.
TimedCall InTurn(const std::vector<TimedCall>& calls) {
  const auto all = [&](std::function<absl::Status()> TimedCall::* part) {
    return [calls, part] {
      for (const TimedCall& call : calls) LINALGD_RETURN_IF_ERROR((call.*part)());
      return absl::OkStatus();
    };
  };
  return {all(&TimedCall::run), all(&TimedCall::prepare)};
}

View MatrixOf(const View& batch, int64_t index) {
  const Shape each = {batch.shape()[1], batch.shape()[2]};
  return batch.With(Layout::Contiguous(each, index * ElementCount(each)));
}

// The cases of one contiguous batch [count, m, n].
template <typename T>
class QrCases {
 public:
  QrCases(Harness& harness, const View& a)
      : harness_(harness),
        stream_(harness.stream()),
        a_(a),
        count_(a.shape()[0]),
        m_(a.shape()[1]),
        n_(a.shape()[2]),
        batched_(harness, Method::kQr, a) {}

  absl::Status Run() {
    for (int64_t i = 0; i < count_; ++i) {
      LINALGD_ASSIGN_OR_RETURN(VendorSolver solver,
                               VendorSolver::Create(harness_, Method::kQr, MatrixOf(a_, i)));
      solvers_.push_back(std::move(solver));
    }
    // The batched routines give a matrix one block, and would take many seconds for the others.
    if (count_ >= 64 && m_ * n_ * n_ <= 1 << 30) {
      LINALGD_ASSIGN_OR_RETURN(batched_factor_, batched_.Factor());
    }
    LINALGD_ASSIGN_OR_RETURN(served_, Factorization::Compute(stream_, Method::kQr, a_));
    LINALGD_RETURN_IF_ERROR(UseRightHandSides(1));
    if (Wants("large_qr")) LINALGD_RETURN_IF_ERROR(Factor());
    if (Wants("large_least_squares") && m_ > n_) LINALGD_RETURN_IF_ERROR(LeastSquares());
    if (!Wants("large_qr_solve")) return absl::OkStatus();
    const TimedCall factor = EachMatrix({&VendorSolver::Factor});
    LINALGD_RETURN_IF_ERROR(factor.prepare());
    LINALGD_RETURN_IF_ERROR(factor.run());
    LINALGD_RETURN_IF_ERROR(Solve());
    LINALGD_RETURN_IF_ERROR(UseRightHandSides(64));
    return Solve();
  }

 private:
  bool Wants(const char* name) const { return harness_.Wants(name, a_.dtype); }

  absl::Status Check() {
    LINALGD_ASSIGN_OR_RETURN(const Buffer x, served_->Solve(stream_, b_->view()));
    LINALGD_ASSIGN_OR_RETURN(const Buffer ax, core::Matmul(stream_, a_, x.view()));
    LINALGD_RETURN_IF_ERROR(
        core::MapInto(stream_, MapKind::kSubtract, ax.view(), b_->view(), ax.view()));
    LINALGD_ASSIGN_OR_RETURN(const double residual, harness_.MaxAbs(ax.view()));
    LINALGD_ASSIGN_OR_RETURN(const double largest, harness_.MaxAbs(b_->view()));
    error_ = residual / largest / a_.dtype.epsilon();
    if (error_ < 30 * std::sqrt(n_)) return absl::OkStatus();
    return absl::InternalError(absl::StrCat("the solution is off by ", error_, " roundings"));
  }

  // Makes right-hand sides for which there is a solution, and checks ours.
  absl::Status UseRightHandSides(int64_t sides) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer x, harness_.Gaussian(a_.dtype, {count_, n_, sides}, 2));
    LINALGD_ASSIGN_OR_RETURN(b_, core::Matmul(stream_, a_, x.view()));
    for (int64_t i = 0; i < count_; ++i) {
      LINALGD_RETURN_IF_ERROR(solvers_[i].SetRightHandSides(MatrixOf(b_->view(), i)));
    }
    return Check();
  }

  TimedCall EachMatrix(std::initializer_list<TimedCall (VendorSolver::*)()> steps) {
    std::vector<TimedCall> calls;
    for (VendorSolver& solver : solvers_) {
      for (const auto step : steps) calls.push_back((solver.*step)());
    }
    return InTurn(calls);
  }

  absl::Status Factor() {
    std::vector<Baseline> baselines = {
        {solvers_[0].factor_name(), EachMatrix({&VendorSolver::Factor})}};
    if (batched_factor_) baselines.push_back({batched_.factor_name(), *batched_factor_});
    return Measure({"large_qr"},
                   {[&] { return Factorization::Compute(stream_, Method::kQr, a_).status(); }},
                   baselines);
  }

  absl::Status Solve() {
    return Measure({.name = "large_qr_solve", .sizes = {{"rhs", b_->type().shape[2]}}},
                   {[&] { return served_->Solve(stream_, b_->view()).status(); }},
                   {{solvers_[0].solve_name(), EachMatrix({&VendorSolver::Solve})}});
  }

  absl::Status LeastSquares() {
    std::vector<Baseline> baselines = {
        {absl::StrCat(solvers_[0].factor_name(), " + ", solvers_[0].solve_name()),
         EachMatrix({&VendorSolver::Factor, &VendorSolver::Solve})}};
    if (batched_factor_) {
      LINALGD_ASSIGN_OR_RETURN(const TimedCall gels, batched_.Solve(b_->view()));
      baselines.push_back({batched_.solve_name(), gels});
    }
    const auto served = [&] {
      LINALGD_ASSIGN_OR_RETURN(const auto f, Factorization::Compute(stream_, Method::kQr, a_));
      return f->Solve(stream_, b_->view()).status();
    };
    return Measure({"large_least_squares"}, {served}, baselines);
  }

  absl::Status Measure(Measurement line, const TimedCall& served,
                       const std::vector<Baseline>& baselines) {
    std::vector<TimedCall> calls = {served};
    for (const Baseline& baseline : baselines) calls.push_back(baseline.call);
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness_.Time(calls));
    const auto fastest = std::min_element(ms.begin() + 1, ms.end());
    line.dtype = a_.dtype;
    line.sizes.insert(line.sizes.begin(), {{"n", n_}, {"m", m_}, {"count", count_}});
    line.ms = ms[0];
    line.baseline = baselines[fastest - ms.begin() - 1].name;
    line.baseline_ms = *fastest;
    line.figures = {{"error", error_}};
    harness_.Report(line);
    return absl::OkStatus();
  }

  Harness& harness_;
  core::Stream& stream_;
  const View a_;
  const int64_t count_;
  const int64_t m_;
  const int64_t n_;
  std::vector<VendorSolver> solvers_;
  VendorBatch<T> batched_;
  std::optional<TimedCall> batched_factor_;
  std::unique_ptr<Factorization> served_;
  std::optional<Buffer> b_;
  double error_ = 0;
};

absl::Status RunOn(Harness& harness, DType dtype, const Shape& shape) {
  const auto wanted = [&](const char* name) { return harness.Wants(name, dtype, shape[2]); };
  if (std::ranges::none_of(kQrCases, wanted)) return absl::OkStatus();
  LINALGD_ASSIGN_OR_RETURN(const Buffer a, harness.Gaussian(dtype, shape, 1));
  return VisitReal(dtype, [&]<typename T>(T) { return QrCases<T>(harness, a.view()).Run(); });
}

}  // namespace

absl::Status RunQrCases(Harness& harness) {
  const Shape shapes[] = {{128, 600, 600},     {64, 1024, 1024},    {16, 2048, 2048},
                          {1, 4096, 4096},     {1, 1'000'000, 128}, {1, 1'000'000, 129},
                          {1, 1'000'000, 256}, {1, 100'000, 1000},  {64, 20'000, 32}};
  absl::Status outcome;
  for (const DType dtype : {DType::kF64, DType::kF32}) {
    for (const Shape& shape : shapes) {
      outcome.Update(WithContext(absl::StrCat("qr ", dtype.name(), " ", ToString(shape)),
                                 RunOn(harness, dtype, shape)));
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
