#include "core/cuda/linalg/spectral/vendor_spectral.h"

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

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

// Runs a quick routine, and lists the matrices that it got wrong or gave up on.
template <typename T>
absl::StatusOr<std::vector<int64_t>> Attempt(const Piece<T>& p, Routine<T> quick) {
  const double quick_limit = kHasParts<T> && IsSmall(p.f) ? kSmallQuickLimit : kQuickLimit;
  std::vector<double> ratios(p.count);
  std::vector<int32_t> info(p.count, 1);
  if (const absl::Status status = quick(p); !absl::IsInternal(status)) {
    LINALGD_RETURN_IF_ERROR(status);
    LINALGD_ASSIGN_OR_RETURN(ratios, p.Check());
    LINALGD_RETURN_IF_ERROR(p.stream.Download(
        reinterpret_cast<const std::byte*>(p.info()),
        {reinterpret_cast<std::byte*>(info.data()), info.size() * sizeof(int32_t)}));
  }
  std::vector<int64_t> missed;
  for (int64_t i = 0; i < p.count; ++i) {
    if (info[i] != 0 || ratios[i] > quick_limit) missed.push_back(i);
  }
  return missed;
}

// Gives `careful` each matrix that `quick` missed. One that it gets wrong too has not converged.
template <typename T>
absl::Status Decompose(const Piece<T>& p, Routine<T> quick, Routine<T> careful) {
  LINALGD_ASSIGN_OR_RETURN(const std::vector<int64_t> missed, Attempt(p, quick));
  for (const int64_t i : missed) {
    const Piece<T> one = p.Only(i);
    LINALGD_RETURN_IF_ERROR(careful(one));
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ratio, one.Check());
    if (ratio[0] <= kCarefulLimit) continue;
    LINALGD_RETURN_IF_ERROR(
        Fill(p.stream, {p.f.info.data(), DType::kI32, Layout::Contiguous({}, one.first)}, 1));
  }
  return p.Judge();
}

// In pieces of at most `most` matrices.
template <typename T>
absl::Status InPieces(CudaStream& stream, const View& a, const Factors& f, int64_t most,
                      Routine<T> quick, Routine<T> careful) {
  most = std::clamp<int64_t>(most, 1, f.count);
  LINALGD_ASSIGN_OR_RETURN(const Memory matrices,
                           stream.Allocate(ByteCount(f.dtype, {most, f.rows, f.rows})));
  LINALGD_ASSIGN_OR_RETURN(const Memory magnitudes, stream.Allocate(f.count * sizeof(uint32_t)));
  LINALGD_RETURN_IF_ERROR(stream.Clear(magnitudes));
  for (int64_t first = 0; first < f.count; first += most) {
    const Piece<T> piece = {stream,
                            a,
                            f,
                            first,
                            std::min(most, f.count - first),
                            matrices.as<T>(),
                            magnitudes.as<uint32_t>()};
    LINALGD_RETURN_IF_ERROR(Decompose(piece, quick, careful));
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status KeepEigenvectors(const Piece<T>& p) {
  if (p.f.values_only) return absl::OkStatus();
  return Copy(p.stream, p.matrices_view(), p.vectors_view(p.f.right));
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
    return routine(solver, q.job(), CUBLAS_FILL_MODE_LOWER, n, q.matrices, n, q.values(), rest...);
  };
  int elements = 0;
  LINALGD_RETURN_IF_ERROR(p.Load(true));
  LINALGD_RETURN_IF_ERROR(CallInParts(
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
      }));
  return KeepEigenvectors(p);
}

// By reduction to a tridiagonal matrix.
template <typename T>
absl::Status Eigh(const Piece<T>& p) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  constexpr cudaDataType kReal = Vendor<RealOf<T>>::kType;
  const int64_t n = p.f.rows;
  const auto call = [&](auto routine, cusolverDnHandle_t solver, const Piece<T>& q, auto... rest) {
    return routine(solver, nullptr, q.job(), CUBLAS_FILL_MODE_LOWER, n, kType, q.matrices, n, kReal,
                   q.values(), kType, rest...);
  };
  LINALGD_RETURN_IF_ERROR(p.Load(true));
  LINALGD_RETURN_IF_ERROR(CallInParts(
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
      }));
  return KeepEigenvectors(p);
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

// By the polar decomposition, on arrays of W that stand for those of `p`. Gives up if that has
// perturbed a nearly singular matrix by more than rounding to T would.
template <typename T, typename W>
absl::Status PolarSvd(const Piece<T>& p, W* matrix, RealOf<W>* values, W* u, W* v) {
  constexpr cudaDataType kType = Vendor<W>::kType;
  constexpr cudaDataType kReal = Vendor<RealOf<W>>::kType;
  const int64_t n = p.f.rows;
  const auto call = [&](auto routine, cusolverDnHandle_t solver, auto... rest) {
    return routine(solver, nullptr, p.job(), /*econ=*/1, n, n, kType, matrix, n, kReal, values,
                   kType, u, n, kType, v, n, kType, rest...);
  };
  double perturbation = 0;
  const absl::Status status = CallSolver(
      p.stream, "svd", 1,
      [&](cusolverDnHandle_t solver, SolverWork& w) {
        return call(cusolverDnXgesvdp_bufferSize, solver, &w.device_bytes, &w.host_bytes);
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, int64_t /*index*/) {
        return call(cusolverDnXgesvdp, solver, w.device, w.device_bytes, w.host, w.host_bytes,
                    p.info(), &perturbation);
      });
  LINALGD_RETURN_IF_ERROR(status);
  return perturbation <= n * p.f.dtype.epsilon() / 2 ? absl::OkStatus()
                                                     : absl::InternalError("perturbed");
}

// Gives up on values alone, which Probe cannot check.
template <typename T>
absl::Status Svd(const Piece<T>& p) {
  if (p.f.values_only) return absl::InternalError("no vectors to check");
  LINALGD_RETURN_IF_ERROR(p.Load(false));
  return PolarSvd(p, p.matrices, p.values(), p.vectors(p.f.left), p.vectors(p.f.right));
}

// The same in f64, whose errors and perturbations vanish when the results are rounded.
absl::Status SvdInF64(const Piece<float>& p) {
  const int64_t n = p.f.rows;
  const int64_t square = kernels::CeilDiv(n * n, 32) * 32;
  LINALGD_ASSIGN_OR_RETURN(const Memory wide, p.stream.Allocate((3 * square + n) * sizeof(double)));
  // The matrix, U, V and the values, each as aligned as memory of its own.
  const auto view = [&](int64_t index) {
    return MutableView{wide.data(), DType::kF64, {index * square, {1, n, n}, {n * n, 1, n}}};
  };
  const auto at = [&](int64_t index) { return wide.as<double>() + index * square; };
  LINALGD_RETURN_IF_ERROR(p.Load(false));
  LINALGD_RETURN_IF_ERROR(Copy(p.stream, p.matrices_view(), view(0)));
  LINALGD_RETURN_IF_ERROR(PolarSvd(p, at(0), at(3), at(1), at(2)));
  LINALGD_RETURN_IF_ERROR(Copy(p.stream, view(1), p.vectors_view(p.f.left)));
  LINALGD_RETURN_IF_ERROR(Copy(p.stream, view(2), p.vectors_view(p.f.right)));
  return Copy(p.stream, view(0).With(Layout::Contiguous({1, n}, 3 * square)), p.values_view());
}

// For a large f32 matrix with vectors. Where f64 is quick, it takes a third of the time of the QR
// iteration, which remains for lack of memory.
absl::Status SvdInF64OrByIteration(const Piece<float>& p) {
  const absl::StatusOr<std::vector<int64_t>> missed = Attempt(p, SvdInF64);
  if (missed.ok() ? missed->empty() : !absl::IsResourceExhausted(missed.status())) {
    return missed.status();
  }
  return SvdByIteration(p);
}

// From this order on, the polar decomposition perturbs even random f32 matrices too often to try.
// In f64 it takes about an eighth longer.
constexpr int64_t kSmallestOnlyInF64 = 512;

absl::Status SvdUnlessLarge(const Piece<float>& p) {
  return p.f.rows < kSmallestOnlyInF64 ? Svd(p) : absl::InternalError("likely to be perturbed");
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
        return InPieces<T>(stream, a, f, 1, SvdUnlessLarge, SvdInF64OrByIteration);
      }
    }
    return InPieces<T>(stream, a, f, 1, Svd<T>, SvdByIteration<T>);
  }));
  return f.values_only ? absl::OkStatus() : Conjugate(stream, f.right_view());
}

}  // namespace linalgd::core
