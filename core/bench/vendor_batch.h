#pragma once

#include <cstdlib>
#include <string>
#include <utility>

#include "core/array/status_macros.h"
#include "core/bench/vendor_solver.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/vendor.h"
#include "core/ops/elementwise.h"

namespace linalgd::bench {

// The vendor's batched routines, on column-major data and lists of pointers made beforehand.
template <typename T>
class VendorBatch {
 public:
  VendorBatch(Harness& harness, Method method, core::View a)
      : harness_(harness),
        method_(method),
        a_(std::move(a)),
        count_(a_.shape()[0]),
        m_(a_.shape()[1]),
        n_(a_.shape()[2]) {}

  absl::StatusOr<TimedCall> Factor() {
    LINALGD_ASSIGN_OR_RETURN(factors_, Allocate(m_ * n_));
    LINALGD_ASSIGN_OR_RETURN(tau_, Allocate(n_));
    LINALGD_ASSIGN_OR_RETURN(pivots_, harness_.stream().Allocate(sizeof(int) * count_ * n_));
    LINALGD_ASSIGN_OR_RETURN(info_, harness_.stream().Allocate(sizeof(int) * count_));
    return TimedCall{[this] { return RunFactor(); }, [this] { return Restore(a_, factors_); }};
  }

  // Needs a factorization first, except for QR: gelsBatched factorizes as well.
  absl::StatusOr<TimedCall> Solve(const core::View& b) {
    rhs_ = b.shape()[2];
    LINALGD_ASSIGN_OR_RETURN(solutions_, Allocate(m_ * rhs_));
    const auto restore = [this, b] {
      if (method_ == Method::kQr) LINALGD_RETURN_IF_ERROR(Restore(a_, factors_));
      return Restore(b, solutions_);
    };
    return TimedCall{[this] { return RunSolve(); }, restore};
  }

  std::string factor_name() const {
    switch (method_) {
      case Method::kLu:
        return Named("cublas", "getrf");
      case Method::kCholesky:
        return Named("cusolverDn", "potrf");
      case Method::kQr:
        return Named("cublas", "geqrf");
      case Method::kEigh:
      case Method::kSvd:
      case Method::kEig:
      case Method::kLower:
      case Method::kUpper:
        break;
    }
    std::abort();
  }

  std::string solve_name() const {
    switch (method_) {
      case Method::kLu:
        return Named("cublas", "getrs");
      case Method::kCholesky:
        return rhs_ == 1 ? Named("cusolverDn", "potrs") : Named("2 x cublas", "trsm");
      case Method::kQr:
        return Named("cublas", "gels");
      case Method::kEigh:
      case Method::kSvd:
      case Method::kEig:
      case Method::kLower:
      case Method::kUpper:
        break;
    }
    std::abort();
  }

 private:
  static constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

  struct Matrices {
    T** list() const { return pointers.as<T*>(); }

    core::Memory elements;
    core::Memory pointers;
  };

  static std::string Named(const char* library, const char* routine) {
    return absl::StrCat(library, ByType<T>("S", "D"), routine, "Batched");
  }

  absl::StatusOr<Matrices> Allocate(int64_t each) {
    Matrices matrices;
    core::Stream& stream = harness_.stream();
    LINALGD_ASSIGN_OR_RETURN(matrices.elements, stream.Allocate(sizeof(T) * count_ * each));
    LINALGD_ASSIGN_OR_RETURN(matrices.pointers, stream.Allocate(sizeof(T*) * count_));
    LINALGD_RETURN_IF_CUDA_ERROR(core::kernels::MatrixBatch<T>::ListPointers(
        harness_.queue(), matrices.elements.template as<T>(), each, count_, matrices.list()));
    return matrices;
  }

  absl::Status Restore(const core::View& source, const Matrices& matrices) {
    const core::View transposed = source.With(source.layout.Transposed());
    return core::Copy(
        harness_.stream(), transposed,
        {matrices.elements.data(), source.dtype, Layout::Contiguous(transposed.shape())});
  }

  absl::Status RunFactor() {
    using Routines = core::Vendor<T>;
    T** const a = factors_.list();
    int bad_argument = 0;
    switch (method_) {
      case Method::kLu: {
        const auto getrf = ByType<T>(cublasSgetrfBatched, cublasDgetrfBatched);
        return core::VendorStatus(
            getrf(harness_.blas(), n_, a, n_, pivots_.as<int>(), info_.as<int>(), count_),
            "getrfBatched");
      }
      case Method::kCholesky:
        return core::VendorStatus(
            Routines::kPotrfBatched(harness_.solver(), kLower, n_, a, n_, info_.as<int>(), count_),
            "potrfBatched");
      case Method::kQr:
        return core::VendorStatus(Routines::kGeqrfBatched(harness_.blas(), m_, n_, a, m_,
                                                          tau_.list(), &bad_argument, count_),
                                  "geqrfBatched");
      case Method::kEigh:
      case Method::kSvd:
      case Method::kEig:
      case Method::kLower:
      case Method::kUpper:
        break;
    }
    std::abort();
  }

  absl::Status RunSolve() {
    T** const a = factors_.list();
    T** const b = solutions_.list();
    int bad_argument = 0;
    switch (method_) {
      case Method::kQr: {
        const auto gels = ByType<T>(cublasSgelsBatched, cublasDgelsBatched);
        return core::VendorStatus(gels(harness_.blas(), CUBLAS_OP_N, m_, n_, rhs_, a, m_, b, m_,
                                       &bad_argument, info_.as<int>(), count_),
                                  "gelsBatched");
      }
      case Method::kLu: {
        const auto getrs = ByType<T>(cublasSgetrsBatched, cublasDgetrsBatched);
        return core::VendorStatus(getrs(harness_.blas(), CUBLAS_OP_N, n_, rhs_, a, n_,
                                        pivots_.as<int>(), b, n_, &bad_argument, count_),
                                  "getrsBatched");
      }
      case Method::kCholesky:
        return RunCholeskySolve(a, b);
      case Method::kEigh:
      case Method::kSvd:
      case Method::kEig:
      case Method::kLower:
      case Method::kUpper:
        break;
    }
    std::abort();
  }

  absl::Status RunCholeskySolve(T** a, T** b) {
    if (rhs_ == 1) {
      const auto potrs = ByType<T>(cusolverDnSpotrsBatched, cusolverDnDpotrsBatched);
      return core::VendorStatus(
          potrs(harness_.solver(), kLower, n_, 1, a, n_, b, n_, info_.as<int>(), count_),
          "potrsBatched");
    }
    const T one = 1;
    const auto trsm = ByType<T>(cublasStrsmBatched, cublasDtrsmBatched);
    for (const cublasOperation_t op : {CUBLAS_OP_N, CUBLAS_OP_T}) {
      LINALGD_RETURN_IF_ERROR(
          core::VendorStatus(trsm(harness_.blas(), CUBLAS_SIDE_LEFT, kLower, op,
                                  CUBLAS_DIAG_NON_UNIT, n_, rhs_, &one, a, n_, b, n_, count_),
                             "trsmBatched"));
    }
    return absl::OkStatus();
  }

  Harness& harness_;
  const Method method_;
  const core::View a_;
  const int count_;
  const int m_;
  const int n_;
  int rhs_ = 0;
  Matrices factors_;
  Matrices tau_;
  Matrices solutions_;
  core::Memory pivots_;
  core::Memory info_;
};

}  // namespace linalgd::bench
