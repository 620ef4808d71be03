#include "core/cuda/linalg/spectral/vendor_spectral.h"

#include <algorithm>

#include "core/cuda/linalg/spectral/scaled_batch.h"
#include "core/cuda/vendor/solver_call.h"
#include "core/cuda/vendor/vendor.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// The batched eigh's workspace is many times its input, so it gets no more elements at once.
constexpr int64_t kMostElementsPerCall = 1 << 24;

// Consecutive matrices of a batch, which one call of the vendor's takes.
template <typename T>
struct Piece {
  // Copies them to `matrices`, column-major and scaled.
  absl::Status Load(bool lower) const {
    const int64_t n = f.rows;
    const MutableView copy = {
        reinterpret_cast<std::byte*>(matrices), f.dtype, {0, {count, n, n}, {n * n, 1, n}}};
    LINALGD_RETURN_IF_ERROR(
        stream.elementwise().Copy(a.With(a.layout.Sliced(0, first, count)), copy));
    return CudaStatus(checks().Prepare(stream.queue(), matrices, lower), "scaling");
  }
  absl::Status Judge() const {
    return CudaStatus(checks().Judge(stream.queue(), values(), info()), "scaling");
  }

  kernels::ScaledBatch<T> checks() const { return {count, f.rows, magnitudes + first}; }
  T* values() const { return f.values.as<T>() + first * f.rows; }
  int32_t* info() const { return f.info.as<int32_t>() + first; }
  T* vectors(const Memory& all) const {
    return f.values_only ? nullptr : all.as<T>() + first * f.rows * f.rows;
  }
  cusolverEigMode_t job() const {
    return f.values_only ? CUSOLVER_EIG_MODE_NOVECTOR : CUSOLVER_EIG_MODE_VECTOR;
  }

  CudaStream& stream;
  const View& a;
  const Factors& f;
  int64_t first;
  int64_t count;
  T* matrices;
  uint32_t* magnitudes;
};

// Calls `decompose(piece)` on pieces of at most `most` matrices.
template <typename T>
absl::Status InPieces(CudaStream& stream, const View& a, const Factors& f, int64_t most,
                      absl::Status (*decompose)(const Piece<T>&)) {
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
    LINALGD_RETURN_IF_ERROR(decompose(piece));
    LINALGD_RETURN_IF_ERROR(piece.Judge());
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status Eigh(const Piece<T>& p) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  const int64_t n = p.f.rows;
  const auto call = [&](auto routine, cusolverDnHandle_t solver, auto... rest) {
    return routine(solver, nullptr, p.job(), CUBLAS_FILL_MODE_LOWER, n, kType, p.matrices, n, kType,
                   p.values(), kType, rest...);
  };
  LINALGD_RETURN_IF_ERROR(p.Load(true));
  LINALGD_RETURN_IF_ERROR(CallSolver(
      p.stream, "eigh", 1,
      [&](cusolverDnHandle_t solver, SolverWork& w) {
        return p.count == 1
                   ? call(cusolverDnXsyevd_bufferSize, solver, &w.device_bytes, &w.host_bytes)
                   : call(cusolverDnXsyevBatched_bufferSize, solver, &w.device_bytes, &w.host_bytes,
                          p.count);
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, int64_t /*index*/) {
        return p.count == 1 ? call(cusolverDnXsyevd, solver, w.device, w.device_bytes, w.host,
                                   w.host_bytes, p.info())
                            : call(cusolverDnXsyevBatched, solver, w.device, w.device_bytes, w.host,
                                   w.host_bytes, p.info(), p.count);
      }));
  if (p.f.values_only) return absl::OkStatus();
  return CudaStatus(cudaMemcpyAsync(p.vectors(p.f.right), p.matrices, p.count * n * n * sizeof(T),
                                    cudaMemcpyDeviceToDevice, p.stream.queue()),
                    "eigh");
}

// By QR iteration, which is slow but takes any matrix as it is.
template <typename T>
absl::Status SvdByIteration(const Piece<T>& p) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  const int64_t n = p.f.rows;
  const signed char job = p.f.values_only ? 'N' : 'S';
  LINALGD_ASSIGN_OR_RETURN(const Memory vh,
                           p.stream.Allocate(p.f.values_only ? 0 : n * n * sizeof(T)));
  const auto call = [&](auto routine, cusolverDnHandle_t solver, auto... rest) {
    return routine(solver, nullptr, job, job, n, n, kType, p.matrices, n, kType, p.values(), kType,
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
  const MutableView right = p.f.right_view();
  return p.stream.elementwise().Copy({vh.data(), p.f.dtype, {0, {n, n}, {1, n}}},
                                     right.With(right.layout.Indexed(0, p.first)));
}

// By the polar decomposition, unless that has perturbed a matrix that is nearly singular.
template <typename T>
absl::Status Svd(const Piece<T>& p) {
  if (p.f.values_only) return SvdByIteration(p);
  constexpr cudaDataType kType = Vendor<T>::kType;
  const int64_t n = p.f.rows;
  const auto call = [&](auto routine, cusolverDnHandle_t solver, auto... rest) {
    return routine(solver, nullptr, p.job(), /*econ=*/1, n, n, kType, p.matrices, n, kType,
                   p.values(), kType, p.vectors(p.f.left), n, kType, p.vectors(p.f.right), n, kType,
                   rest...);
  };
  double perturbation = 0;
  LINALGD_RETURN_IF_ERROR(p.Load(false));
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
  int32_t info = 0;
  LINALGD_RETURN_IF_ERROR(p.stream.Download(reinterpret_cast<const std::byte*>(p.info()),
                                            {reinterpret_cast<std::byte*>(&info), sizeof(info)}));
  return perturbation == 0 && info == 0 ? absl::OkStatus() : SvdByIteration(p);
}

}  // namespace

absl::Status VendorEigh(CudaStream& stream, const View& a, const Factors& f) {
  return VisitReal(f.dtype, [&]<typename T>(T) {
    return InPieces<T>(stream, a, f, kMostElementsPerCall / (f.rows * f.rows), Eigh<T>);
  });
}

absl::Status VendorSvd(CudaStream& stream, const View& a, const Factors& f) {
  return VisitReal(f.dtype, [&]<typename T>(T) { return InPieces<T>(stream, a, f, 1, Svd<T>); });
}

}  // namespace linalgd::core
