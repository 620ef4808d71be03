#include "core/bench/vendor_solver.h"

#include <cstdlib>

#include "core/cuda/vendor/vendor.h"
#include "core/ops/elementwise.h"

namespace linalgd::bench {
namespace {

using core::Vendor;
using core::VendorStatus;

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

cudaDataType TypeOf(const core::View& view) {
  return VisitReal(view.dtype, []<typename T>(T) { return ByType<T>(CUDA_R_32F, CUDA_R_64F); });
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
  cusolverStatus_t status = CUSOLVER_STATUS_NOT_SUPPORTED;
  switch (method_) {
    case Method::kLu:
      status = cusolverDnXgetrf_bufferSize(solver, nullptr, m, n, type, a, m, type, &device, &host);
      break;
    case Method::kCholesky:
      status =
          cusolverDnXpotrf_bufferSize(solver, nullptr, kLower, n, type, a, m, type, &device, &host);
      break;
    case Method::kQr:
      status = cusolverDnXgeqrf_bufferSize(solver, nullptr, m, n, type, a, m, type,
                                           pivots_or_tau_.data(), type, &device, &host);
      break;
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  LINALGD_RETURN_IF_ERROR(VendorStatus(status, factor_name()));
  LINALGD_ASSIGN_OR_RETURN(factor_work_, harness_->stream().Allocate(device));
  host_work_.resize(host);
  return absl::OkStatus();
}

absl::Status VendorSolver::SetRightHandSides(const core::View& b) {
  b_ = b;
  LINALGD_ASSIGN_OR_RETURN(solutions_, harness_->stream().Allocate(ByteCount(b.dtype, b.shape())));
  switch (method_) {
    case Method::kLu:
    case Method::kCholesky:
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      return absl::OkStatus();
    case Method::kQr:  // Its solve needs a workspace.
      break;
  }
  const int m = static_cast<int>(a_.shape()[0]);
  int elements = 0;
  const cusolverStatus_t status = VisitReal(b.dtype, [&]<typename T>(T) {
    return Vendor<T>::kOrmqrWorkspace(harness_->solver(), CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m,
                                      b.shape()[1], a_.shape()[1], factors_.as<T>(), m,
                                      pivots_or_tau_.as<T>(), solutions_.as<T>(), m, &elements);
  });
  LINALGD_RETURN_IF_ERROR(VendorStatus(status, solve_name()));
  LINALGD_ASSIGN_OR_RETURN(solve_work_, harness_->stream().Allocate(elements * b.dtype.size()));
  return absl::OkStatus();
}

TimedCall VendorSolver::Factor() {
  return {[this] { return RunFactor(); },
          [this] { return core::Copy(harness_->stream(), a_, ColumnMajor(factors_, a_)); }};
}

TimedCall VendorSolver::Solve() {
  return {[this] { return RunSolve(); },
          [this] { return core::Copy(harness_->stream(), b_, ColumnMajor(solutions_, b_)); }};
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
  switch (method_) {
    case Method::kLu:
      return call(cusolverDnXgetrf, m, n, type, a, m, pivots_or_tau_.as<int64_t>());
    case Method::kCholesky:
      return call(cusolverDnXpotrf, kLower, n, type, a, m);
    case Method::kQr:
      return call(cusolverDnXgeqrf, m, n, type, a, m, type, pivots_or_tau_.data());
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

absl::Status VendorSolver::RunSolve() {
  cusolverDnHandle_t solver = harness_->solver();
  const cudaDataType type = TypeOf(a_);
  const int n = static_cast<int>(a_.shape()[1]);
  const int k = static_cast<int>(b_.shape()[1]);
  int* const info = info_.as<int>();
  switch (method_) {
    case Method::kLu:
      return VendorStatus(
          cusolverDnXgetrs(solver, nullptr, CUBLAS_OP_N, n, k, type, factors_.data(), n,
                           pivots_or_tau_.as<int64_t>(), type, solutions_.data(), n, info),
          solve_name());
    case Method::kCholesky:
      return VendorStatus(cusolverDnXpotrs(solver, nullptr, kLower, n, k, type, factors_.data(), n,
                                           type, solutions_.data(), n, info),
                          solve_name());
    case Method::kQr:
      return RunQrSolve();
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

absl::Status VendorSolver::RunQrSolve() {
  cusolverDnHandle_t solver = harness_->solver();
  const int m = static_cast<int>(a_.shape()[0]);
  const int n = static_cast<int>(a_.shape()[1]);
  const int k = static_cast<int>(b_.shape()[1]);
  int* const info = info_.as<int>();
  return VisitReal(a_.dtype, [&]<typename T>(T) {
    LINALGD_RETURN_IF_ERROR(VendorStatus(
        Vendor<T>::kOrmqr(solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m, k, n, factors_.as<T>(), m,
                          pivots_or_tau_.as<T>(), solutions_.as<T>(), m, solve_work_.as<T>(),
                          solve_work_.size() / sizeof(T), info),
        "ormqr"));
    const T one = 1;
    const auto trsm = ByType<T>(cublasStrsm, cublasDtrsm);
    return VendorStatus(
        trsm(harness_->blas(), CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
             CUBLAS_DIAG_NON_UNIT, n, k, &one, factors_.as<T>(), m, solutions_.as<T>(), m),
        "trsm");
  });
}

core::View VendorSolver::Solution() const {
  const core::View all = ColumnMajor(solutions_, b_);
  return all.With(all.layout.Sliced(0, 0, a_.shape()[1]));
}

core::MutableView VendorSolver::ColumnMajor(const core::Memory& memory,
                                            const core::View& like) const {
  return {memory.data(), a_.dtype, {0, like.shape(), {1, like.shape()[0]}}};
}

const char* VendorSolver::factor_name() const {
  switch (method_) {
    case Method::kLu:
      return "cusolverDnXgetrf";
    case Method::kCholesky:
      return "cusolverDnXpotrf";
    case Method::kQr:
      return "cusolverDnXgeqrf";
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

const char* VendorSolver::solve_name() const {
  switch (method_) {
    case Method::kLu:
      return "cusolverDnXgetrs";
    case Method::kCholesky:
      return "cusolverDnXpotrs";
    case Method::kQr:
      return "ormqr + trsm";
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  std::abort();
}

}  // namespace linalgd::bench
