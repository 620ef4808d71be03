#include "core/bench/vendor_solver.h"

#include "core/cuda/vendor/vendor.h"
#include "core/ops/array_ops.h"

namespace linalgd::bench {
namespace {

using core::Vendor;
using core::VendorStatus;

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

cudaDataType TypeOf(const core::View& view) {
  return view.dtype == DType::kF32 ? CUDA_R_32F : CUDA_R_64F;
}

template <typename T>
auto Trsm() {
  if constexpr (sizeof(T) == 4) {
    return cublasStrsm;
  } else {
    return cublasDtrsm;
  }
}

}  // namespace

absl::StatusOr<VendorSolver> VendorSolver::Create(Harness& harness, Method method,
                                                  const core::View& a) {
  VendorSolver solver(harness, method, a);
  core::Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(solver.factors_, stream.Allocate(ByteCount(a.dtype, a.shape())));
  LINALGD_ASSIGN_OR_RETURN(solver.pivots_or_tau_, stream.Allocate(a.shape()[1] * sizeof(int64_t)));
  LINALGD_ASSIGN_OR_RETURN(solver.info_, stream.Allocate(sizeof(int)));
  LINALGD_RETURN_IF_ERROR(solver.SizeFactorWorkspace());
  return solver;
}

absl::Status VendorSolver::SizeFactorWorkspace() {
  cusolverDnHandle_t solver = harness_->solver();
  const cudaDataType type = TypeOf(a_);
  const int64_t m = a_.shape()[0];
  const int64_t n = a_.shape()[1];
  void* const a = factors_.data();
  size_t device = 0;
  size_t host = 0;
  const cusolverStatus_t status =
      method_ == Method::kLu
          ? cusolverDnXgetrf_bufferSize(solver, nullptr, m, n, type, a, m, type, &device, &host)
      : method_ == Method::kCholesky
          ? cusolverDnXpotrf_bufferSize(solver, nullptr, kLower, n, type, a, m, type, &device,
                                        &host)
          : cusolverDnXgeqrf_bufferSize(solver, nullptr, m, n, type, a, m, type,
                                        pivots_or_tau_.data(), type, &device, &host);
  LINALGD_RETURN_IF_ERROR(VendorStatus(status, factor_name()));
  LINALGD_ASSIGN_OR_RETURN(factor_work_, harness_->stream().Allocate(device));
  host_work_.resize(host);
  return absl::OkStatus();
}

absl::Status VendorSolver::SetSides(const core::View& b) {
  b_ = b;
  LINALGD_ASSIGN_OR_RETURN(sides_, harness_->stream().Allocate(ByteCount(b.dtype, b.shape())));
  if (method_ != Method::kQr) return absl::OkStatus();
  const int m = static_cast<int>(a_.shape()[0]);
  int elements = 0;
  const cusolverStatus_t status = core::VisitReal(b.dtype, [&]<typename T>(T) {
    return Vendor<T>::kOrmqrWorkspace(harness_->solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m,
                                      b.shape()[1], a_.shape()[1], factors_.as<T>(), m,
                                      pivots_or_tau_.as<T>(), sides_.as<T>(), m, &elements);
  });
  LINALGD_RETURN_IF_ERROR(VendorStatus(status, solve_name()));
  LINALGD_ASSIGN_OR_RETURN(solve_work_, harness_->stream().Allocate(elements * b.dtype.size()));
  return absl::OkStatus();
}

Contender VendorSolver::Factor() {
  return {[this] { return RunFactor(); },
          [this] { return core::Copy(harness_->stream(), a_, ColumnMajor(factors_, a_)); }};
}

Contender VendorSolver::Solve() {
  return {[this] { return RunSolve(); },
          [this] { return core::Copy(harness_->stream(), b_, ColumnMajor(sides_, b_)); }};
}

absl::Status VendorSolver::RunFactor() {
  cusolverDnHandle_t solver = harness_->solver();
  const cudaDataType type = TypeOf(a_);
  const int64_t m = a_.shape()[0];
  const int64_t n = a_.shape()[1];
  const auto call = [&](auto routine, auto... arguments) {
    return VendorStatus(
        routine(solver, nullptr, arguments..., type, factor_work_.data(), factor_work_.size(),
                host_work_.data(), host_work_.size(), info_.as<int>()),
        factor_name());
  };
  void* const a = factors_.data();
  if (method_ == Method::kLu) {
    return call(cusolverDnXgetrf, m, n, type, a, m, pivots_or_tau_.as<int64_t>());
  }
  if (method_ == Method::kCholesky) return call(cusolverDnXpotrf, kLower, n, type, a, m);
  return call(cusolverDnXgeqrf, m, n, type, a, m, type, pivots_or_tau_.data());
}

absl::Status VendorSolver::RunSolve() {
  cusolverDnHandle_t solver = harness_->solver();
  const cudaDataType type = TypeOf(a_);
  const int m = static_cast<int>(a_.shape()[0]);
  const int n = static_cast<int>(a_.shape()[1]);
  const int k = static_cast<int>(b_.shape()[1]);
  int* const info = info_.as<int>();
  if (method_ == Method::kLu) {
    return VendorStatus(
        cusolverDnXgetrs(solver, nullptr, CUBLAS_OP_N, n, k, type, factors_.data(), n,
                         pivots_or_tau_.as<int64_t>(), type, sides_.data(), n, info),
        solve_name());
  }
  if (method_ == Method::kCholesky) {
    return VendorStatus(cusolverDnXpotrs(solver, nullptr, kLower, n, k, type, factors_.data(), n,
                                         type, sides_.data(), n, info),
                        solve_name());
  }
  return core::VisitReal(a_.dtype, [&]<typename T>(T) {
    LINALGD_RETURN_IF_ERROR(VendorStatus(
        Vendor<T>::kOrmqr(solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m, k, n, factors_.as<T>(), m,
                          pivots_or_tau_.as<T>(), sides_.as<T>(), m, solve_work_.as<T>(),
                          solve_work_.size() / sizeof(T), info),
        "ormqr"));
    const T one = 1;
    return VendorStatus(
        Trsm<T>()(harness_->blas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                  CUBLAS_DIAG_NON_UNIT, n, k, &one, factors_.as<T>(), m, sides_.as<T>(), m),
        "trsm");
  });
}

core::View VendorSolver::Solution() const {
  const core::View all = ColumnMajor(sides_, b_);
  return all.With(all.layout.Sliced(0, 0, a_.shape()[1]));
}

core::MutableView VendorSolver::ColumnMajor(const core::Memory& memory,
                                            const core::View& like) const {
  return {memory.data(), a_.dtype, {0, like.shape(), {1, like.shape()[0]}}};
}

const char* VendorSolver::factor_name() const {
  if (method_ == Method::kLu) return "cusolverDnXgetrf";
  return method_ == Method::kCholesky ? "cusolverDnXpotrf" : "cusolverDnXgeqrf";
}

const char* VendorSolver::solve_name() const {
  if (method_ == Method::kLu) return "cusolverDnXgetrs";
  return method_ == Method::kCholesky ? "cusolverDnXpotrs" : "ormqr + trsm";
}

}  // namespace linalgd::bench
