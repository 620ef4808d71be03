#include "core/cuda/linalg/vendor_factor.h"

#include <algorithm>

#include "core/cuda/linalg/element_parts.h"
#include "core/cuda/linalg/factor_checks.h"
#include "core/cuda/linalg/lu/plain_lu.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/solver_call.h"
#include "core/cuda/vendor/vendor.h"

namespace linalgd::core {
namespace {

// The batched routines put a batch on a grid axis that ends at 65,535.
constexpr int64_t kMostPerCall = 1 << 15;

constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;

// Calls `routine(matrices, taus, info, count)` on parts of the batch, with lists of pointers. A
// batched routine gives each matrix one block, so it beats a call for each only on many of them.
template <typename T>
absl::Status FactorTogether(CudaStream& stream, const Factors& f, const auto& routine) {
  const int64_t most = std::min(f.count, kMostPerCall);
  LINALGD_ASSIGN_OR_RETURN(const Memory pointers, stream.Allocate(2 * most * sizeof(T*)));
  T** const matrices = pointers.as<T*>();
  T** const taus = matrices + most;
  for (int64_t first = 0; first < f.count; first += most) {
    const int count = static_cast<int>(std::min(most, f.count - first));
    const auto list = [&](const Memory& memory, int64_t stride, T** out) {
      return kernels::MatrixBatch<T>::ListPointers(stream.queue(), memory.as<T>() + first * stride,
                                                   stride, count, out);
    };
    LINALGD_RETURN_IF_CUDA_ERROR(list(f.packed, f.rows * f.columns, matrices));
    if (f.tau.size() > 0) LINALGD_RETURN_IF_CUDA_ERROR(list(f.tau, f.steps(), taus));
    LINALGD_RETURN_IF_ERROR(routine(matrices, taus, f.info.as<int32_t>() + first, count));
  }
  return absl::OkStatus();
}

template <typename T>
T* MatrixAt(const Factors& f, int64_t index) {
  return f.packed.as<T>() + index * f.rows * f.columns;
}

template <typename T>
absl::Status Lu(CudaStream& stream, const Factors& f, int32_t* pivots) {
  const int n = static_cast<int>(f.rows);
  if (n <= kernels::kLargestPlainLu && f.count > 1 + n / 128) {
    return CudaStatus(kernels::LaunchPlainLu(stream.queue(), f.packed.as<T>(), f.count, n, pivots),
                      "lu");
  }
  const auto query = [&](cusolverDnHandle_t solver, SolverWork& work) {
    int elements = 0;
    const auto status = Vendor<T>::kGetrfWorkspace(solver, n, n, f.packed.as<T>(), n, &elements);
    work.device_bytes = elements * sizeof(T);
    return status;
  };
  return CallSolver(stream, "lu", f.count, query,
                    [&](cusolverDnHandle_t solver, const SolverWork& work, int64_t i) {
                      return Vendor<T>::kGetrf(solver, n, n, MatrixAt<T>(f, i), n,
                                               static_cast<T*>(work.device), pivots + i * n,
                                               f.info.as<int32_t>() + i);
                    });
}

template <typename T>
absl::Status Cholesky(CudaStream& stream, const Factors& f) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  const int n = static_cast<int>(f.rows);
  if (f.count > 1 + n / 256) {
    return FactorTogether<T>(stream, f, [&](T** matrices, T** /*taus*/, int32_t* info, int count) {
      LINALGD_ASSIGN_OR_RETURN(const SolverPool::Lease solver, LeaseSolver(stream));
      return VendorStatus(
          Vendor<T>::kPotrfBatched(solver.get(), kLower, n, matrices, n, info, count),
          "potrfBatched");
    });
  }
  const auto query = [&](cusolverDnHandle_t solver, SolverWork& work) {
    return cusolverDnXpotrf_bufferSize(solver, nullptr, kLower, n, kType, f.packed.data(), n, kType,
                                       &work.device_bytes, &work.host_bytes);
  };
  return CallSolver(stream, "cholesky", f.count, query,
                    [&](cusolverDnHandle_t solver, const SolverWork& work, int64_t i) {
                      return cusolverDnXpotrf(solver, nullptr, kLower, n, kType, MatrixAt<T>(f, i),
                                              n, kType, work.device, work.device_bytes, work.host,
                                              work.host_bytes, f.info.as<int32_t>() + i);
                    });
}

template <typename T>
absl::Status Qr(CudaStream& stream, const Factors& f) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  const int m = static_cast<int>(f.rows);
  const int n = static_cast<int>(f.columns);
  if (f.count > 1 + f.rows * f.columns / 1024) {
    return FactorTogether<T>(stream, f, [&](T** matrices, T** taus, int32_t* /*info*/, int count) {
      LINALGD_ASSIGN_OR_RETURN(const BlasPool::Lease blas, LeaseBlas(stream));
      int bad_argument = 0;
      return VendorStatus(
          Vendor<T>::kGeqrfBatched(blas.get(), m, n, matrices, m, taus, &bad_argument, count),
          "geqrfBatched");
    });
  }
  const auto query = [&](cusolverDnHandle_t solver, SolverWork& work) {
    return cusolverDnXgeqrf_bufferSize(solver, nullptr, m, n, kType, f.packed.data(), m, kType,
                                       f.tau.data(), kType, &work.device_bytes, &work.host_bytes);
  };
  return CallSolver(stream, "qr", f.count, query,
                    [&](cusolverDnHandle_t solver, const SolverWork& work, int64_t i) {
                      return cusolverDnXgeqrf(solver, nullptr, m, n, kType, MatrixAt<T>(f, i), m,
                                              kType, f.tau.as<T>() + i * f.steps(), kType,
                                              work.device, work.device_bytes, work.host,
                                              work.host_bytes, f.info.as<int32_t>() + i);
                    });
}

}  // namespace

absl::Status VendorLu(CudaStream& stream, const Factors& factors) {
  LINALGD_ASSIGN_OR_RETURN(const Memory exchanges, stream.Allocate(factors.permutation.size()));
  auto* const pivots = exchanges.as<int32_t>();
  LINALGD_RETURN_IF_ERROR(VisitVendorType(
      factors.dtype, [&]<typename T>(T) { return Lu<T>(stream, factors, pivots); }));
  return CudaStatus(kernels::LaunchPermutationFromPivots(stream.queue(), pivots, factors.count,
                                                         static_cast<int>(factors.rows),
                                                         factors.permutation.as<int32_t>()),
                    "lu");
}

absl::Status VendorCholesky(CudaStream& stream, const Factors& factors) {
  return VisitVendorType(factors.dtype,
                         [&]<typename T>(T) { return Cholesky<T>(stream, factors); });
}

absl::Status VendorQr(CudaStream& stream, const Factors& factors) {
  return VisitVendorType(factors.dtype, [&]<typename T>(T) { return Qr<T>(stream, factors); });
}

}  // namespace linalgd::core
