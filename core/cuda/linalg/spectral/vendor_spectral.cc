#include "core/cuda/linalg/spectral/vendor_spectral.h"

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

#include "core/cuda/linalg/spectral/gram_svd.h"
#include "core/cuda/linalg/spectral/piece.h"
#include "core/cuda/linalg/spectral/workspace.h"
#include "core/cuda/vendor/solver_call.h"
#include "core/cuda/vendor/vendor.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// Probe's ratios up to which the quick routines are believed, and the careful ones.
constexpr double kQuickLimit = 1;
constexpr double kCarefulLimit = 30;
// For small complex matrices, where a few roundings are more than n * eps.
constexpr double kSmallQuickLimit = 8;

constexpr int64_t kLargestRotatedOrder = 32;

// A quick routine that returns INTERNAL has given up.
template <typename T>
using Routine = absl::Status (*)(const Piece<T>&);

// Gives `careful` each matrix that `quick` got wrong or gave up on. One that it gets wrong too has
// not converged.
template <typename T>
absl::Status Decompose(const Piece<T>& p, Routine<T> quick, Routine<T> careful) {
  const double quick_limit = kHasParts<T> && IsSmall(p.f) ? kSmallQuickLimit : kQuickLimit;
  std::vector<double> ratios(p.count, kWorstRatio);
  if (const absl::Status status = quick(p); !absl::IsInternal(status)) {
    LINALGD_RETURN_IF_ERROR(status);
    LINALGD_ASSIGN_OR_RETURN(ratios, p.Check());
  }
  for (int64_t i = 0; i < p.count; ++i) {
    if (ratios[i] <= quick_limit) continue;
    const Piece<T> one = p.Only(i);
    LINALGD_RETURN_IF_ERROR(careful(one));
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ratio, one.Check());
    if (ratio[0] > kCarefulLimit) LINALGD_RETURN_IF_ERROR(Fill(p.stream, one.info_view(), 1));
  }
  return p.Judge();
}

// In pieces of at most `most` matrices, or of fewer once memory runs out.
template <typename T>
absl::Status InPieces(CudaStream& stream, const View& a, const Factors& f, int64_t most,
                      Routine<T> quick, Routine<T> careful) {
  LINALGD_ASSIGN_OR_RETURN(const Memory magnitudes, stream.Allocate(f.count * sizeof(uint32_t)));
  LINALGD_RETURN_IF_ERROR(stream.Clear(magnitudes));
  const auto decompose = [&](int64_t first, int64_t count) -> absl::Status {
    LINALGD_ASSIGN_OR_RETURN(const Memory matrices,
                             stream.Allocate(ByteCount(f.dtype, {count, f.rows, f.rows})));
    return Decompose<T>({stream, a, f, first, count, matrices.as<T>(), magnitudes.as<uint32_t>()},
                        quick, careful);
  };
  for (int64_t first = 0; first < f.count;) {
    const int64_t count = std::clamp<int64_t>(most, 1, f.count - first);
    if (const absl::Status status = decompose(first, count);
        count > 1 && absl::IsResourceExhausted(status)) {
      most = count / 2;
    } else {
      LINALGD_RETURN_IF_ERROR(status);
      first += count;
    }
  }
  return absl::OkStatus();
}

// By Jacobi's rotations, for one matrix, or with kTogether for a batch of small complex ones.
template <typename T, bool kTogether = false>
absl::Status EighByRotations(const Piece<T>& p) {
  syevjInfo_t settings = nullptr;
  LINALGD_RETURN_IF_ERROR(VendorStatus(cusolverDnCreateSyevjInfo(&settings), "eigh"));
  const std::unique_ptr<syevjInfo, decltype(&cusolverDnDestroySyevjInfo)> owner(
      settings, &cusolverDnDestroySyevjInfo);
  const int n = static_cast<int>(p.f.rows);
  const auto call = [&](auto routine, cusolverDnHandle_t solver, const Piece<T>& q, auto... rest) {
    return routine(solver, q.job(), CUBLAS_FILL_MODE_LOWER, n, q.eigh_input(), n, q.values(),
                   rest...);
  };
  int elements = 0;
  LINALGD_RETURN_IF_ERROR(p.LoadForEigh());
  return CallInParts(
      p, "eigh",
      [&](cusolverDnHandle_t solver, SolverWork& w, const Piece<T>& q) {
        cusolverStatus_t status = CUSOLVER_STATUS_SUCCESS;
        if constexpr (kTogether) {
          status = call(Vendor<T>::kSyevjBatchedWorkspace, solver, q, &elements, settings, q.count);
        } else {
          status = call(Vendor<T>::kSyevjWorkspace, solver, q, &elements, settings);
        }
        w.device_bytes = elements * sizeof(T);
        return status;
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, const Piece<T>& q) {
        T* const work = static_cast<T*>(w.device);
        if constexpr (kTogether) {
          return call(Vendor<T>::kSyevjBatched, solver, q, work, elements, q.info(), settings,
                      q.count);
        } else {
          return call(Vendor<T>::kSyevj, solver, q, work, elements, q.info(), settings);
        }
      });
}

// By reduction to a tridiagonal matrix.
template <typename T>
absl::Status Eigh(const Piece<T>& p) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  constexpr cudaDataType kReal = Vendor<RealOf<T>>::kType;
  const int64_t n = p.f.rows;
  const auto call = [&](auto routine, cusolverDnHandle_t solver, const Piece<T>& q, auto... rest) {
    return routine(solver, nullptr, q.job(), CUBLAS_FILL_MODE_LOWER, n, kType, q.eigh_input(), n,
                   kReal, q.values(), kType, rest...);
  };
  LINALGD_RETURN_IF_ERROR(p.LoadForEigh());
  return CallInParts(
      p, "eigh",
      [&](cusolverDnHandle_t solver, SolverWork& w, const Piece<T>& q) {
        return p.count == 1
                   ? call(cusolverDnXsyevd_bufferSize, solver, q, &w.device_bytes, &w.host_bytes)
                   : call(cusolverDnXsyevBatched_bufferSize, solver, q, &w.device_bytes,
                          &w.host_bytes, q.count);
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, const Piece<T>& q) {
        return p.count == 1 ? call(cusolverDnXsyevd, solver, q, w.device, w.device_bytes, w.host,
                                   w.host_bytes, q.info())
                            : call(cusolverDnXsyevBatched, solver, q, w.device, w.device_bytes,
                                   w.host, w.host_bytes, q.info(), q.count);
      });
}

// By QR iteration, which is slow but takes any matrix as it is.
template <typename T>
absl::Status SvdByIteration(const Piece<T>& p) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  constexpr cudaDataType kReal = Vendor<RealOf<T>>::kType;
  const int64_t n = p.f.rows;
  const signed char job = p.f.values_only ? 'N' : 'S';
  LINALGD_ASSIGN_OR_RETURN(const Memory vh,
                           p.stream.Allocate(p.f.values_only ? 0 : n * n * sizeof(T)));
  const auto call = [&](auto routine, cusolverDnHandle_t solver, auto... rest) {
    return routine(solver, nullptr, job, job, n, n, kType, p.matrices, n, kReal, p.values(), kType,
                   p.vectors(p.f.left), n, kType, vh.data(), n, kType, rest...);
  };
  LINALGD_RETURN_IF_ERROR(p.Load(false));
  LINALGD_RETURN_IF_ERROR(CallSolver(
      p.stream, "svd", 1,
      [&](cusolverDnHandle_t solver, SolverWork& w) {
        return call(cusolverDnXgesvd_bufferSize, solver, &w.device_bytes, &w.host_bytes);
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, int64_t /*index*/) {
        return call(cusolverDnXgesvd, solver, w.device, w.device_bytes, w.host, w.host_bytes,
                    p.info());
      }));
  if (p.f.values_only) return absl::OkStatus();
  const MutableView right = p.f.right_view().With(p.f.right_view().layout.Indexed(0, p.first));
  LINALGD_RETURN_IF_ERROR(
      p.stream.elementwise().Copy({vh.data(), p.f.dtype, {0, {n, n}, {1, n}}}, right));
  return Conjugate(p.stream, right);
}

// By Jacobi's rotations, for a batch of small complex matrices.
template <typename T>
absl::Status SvdByRotations(const Piece<T>& p) {
  gesvdjInfo_t settings = nullptr;
  LINALGD_RETURN_IF_ERROR(VendorStatus(cusolverDnCreateGesvdjInfo(&settings), "svd"));
  const std::unique_ptr<gesvdjInfo, Destroyer<cusolverDnDestroyGesvdjInfo>> owner(settings);
  const int n = static_cast<int>(p.f.rows);
  // The routine wants room for the vectors even if it is not asked for them.
  const int64_t size = p.count * n * n;
  LINALGD_ASSIGN_OR_RETURN(const Memory room,
                           p.stream.Allocate(p.f.values_only ? 2 * size * sizeof(T) : 0));
  const auto call = [&](auto routine, cusolverDnHandle_t solver, const Piece<T>& q, auto... rest) {
    T* const u = q.f.values_only ? room.as<T>() : q.vectors(q.f.left);
    T* const v = q.f.values_only ? room.as<T>() + size : q.vectors(q.f.right);
    return routine(solver, q.job(), n, n, q.matrices, n, q.values(), u, n, v, n, rest..., settings,
                   q.count);
  };
  int elements = 0;
  LINALGD_RETURN_IF_ERROR(p.Load(false));
  return CallInParts(
      p, "svd",
      [&](cusolverDnHandle_t solver, SolverWork& w, const Piece<T>& q) {
        const cusolverStatus_t status =
            call(Vendor<T>::kGesvdjBatchedWorkspace, solver, q, &elements);
        w.device_bytes = elements * sizeof(T);
        return status;
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, const Piece<T>& q) {
        return call(Vendor<T>::kGesvdjBatched, solver, q, static_cast<T*>(w.device), elements,
                    q.info());
      });
}

// By the polar decomposition, for one matrix. Gives up on values alone, which Probe cannot check,
// and if it has perturbed a nearly singular matrix by more than rounding would.
template <typename T>
absl::Status PolarSvd(const Piece<T>& p) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  constexpr cudaDataType kReal = Vendor<RealOf<T>>::kType;
  if (p.f.values_only) return absl::InternalError("no vectors to check");
  const int64_t n = p.f.rows;
  const auto call = [&](auto routine, cusolverDnHandle_t solver, auto... rest) {
    return routine(solver, nullptr, p.job(), /*econ=*/1, n, n, kType, p.matrices, n, kReal,
                   p.values(), kType, p.vectors(p.f.left), n, kType, p.vectors(p.f.right), n, kType,
                   rest...);
  };
  double perturbation = 0;
  LINALGD_RETURN_IF_ERROR(p.Load(false));
  LINALGD_RETURN_IF_ERROR(CallSolver(
      p.stream, "svd", 1,
      [&](cusolverDnHandle_t solver, SolverWork& w) {
        return call(cusolverDnXgesvdp_bufferSize, solver, &w.device_bytes, &w.host_bytes);
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, int64_t /*index*/) {
        return call(cusolverDnXgesvdp, solver, w.device, w.device_bytes, w.host, w.host_bytes,
                    p.info(), &perturbation);
      }));
  return perturbation <= n * p.f.dtype.epsilon() / 2 ? absl::OkStatus()
                                                     : absl::InternalError("perturbed");
}

// For a matrix that does not fit even alone, the QR iteration needs less memory.
absl::Status SvdByGramIfItFits(const Piece<float>& p) {
  const absl::Status status = SvdByGram(p);
  return p.count == 1 && absl::IsResourceExhausted(status) ? absl::InternalError(status.message())
                                                           : status;
}

// A100, H100, B200 and their kin. On the others f64 is at least 32 times slower than f32.
bool HasQuickF64(const cudaDeviceProp& gpu) {
  return gpu.minor == 0 && gpu.major >= 8 && gpu.major <= 10;
}

}  // namespace

absl::Status VendorEigh(CudaStream& stream, const View& a, const Factors& f) {
  return VisitVendorType(f.dtype, [&]<typename T>(T) {
    if constexpr (kHasParts<T>) {
      if (f.rows <= kLargestRotatedOrder) {
        return InPieces<T>(stream, a, f, LargestPiece(f), EighByRotations<T, true>, Eigh<T>);
      }
    }
    return InPieces<T>(stream, a, f, LargestPiece(f), Eigh<T>, EighByRotations<T>);
  });
}

// Until the end the rows of `f.right` are those of V^T, as most of the routines give them.
absl::Status VendorSvd(CudaStream& stream, const View& a, const Factors& f) {
  LINALGD_RETURN_IF_ERROR(VisitVendorType(f.dtype, [&]<typename T>(T) {
    if constexpr (kHasParts<T>) {
      if (f.rows <= kLargestRotatedOrder) {
        return InPieces<T>(stream, a, f, LargestPiece(f), SvdByRotations<T>, SvdByIteration<T>);
      }
    }
    if constexpr (std::is_same_v<T, float>) {
      if (!f.values_only && !IsSmall(f) && HasQuickF64(stream.gpu().properties)) {
        return InPieces<T>(stream, a, f, LargestPiece(f) / 4, SvdByGramIfItFits, SvdByIteration<T>);
      }
    }
    return InPieces<T>(stream, a, f, 1, PolarSvd<T>, SvdByIteration<T>);
  }));
  return f.values_only ? absl::OkStatus() : Conjugate(stream, f.right_view());
}

}  // namespace linalgd::core
