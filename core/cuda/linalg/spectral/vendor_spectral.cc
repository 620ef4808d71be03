#include "core/cuda/linalg/spectral/vendor_spectral.h"

#include <algorithm>
#include <memory>
#include <type_traits>
#include <vector>

#include "core/cuda/linalg/spectral/probe.h"
#include "core/cuda/linalg/spectral/scaled_batch.h"
#include "core/cuda/vendor/solver_call.h"
#include "core/cuda/vendor/vendor.h"
#include "core/ops/elementwise.h"
#include "core/ops/sort.h"

namespace linalgd::core {
namespace {

// The batched eigh's workspace is many times its input, so it gets no more elements at once.
constexpr int64_t kMostElementsPerCall = 1 << 24;

// Probe's ratios up to which the quick routines are believed, and the careful ones.
constexpr double kQuickLimit = 1;
constexpr double kCarefulLimit = 30;

// Consecutive matrices of a batch, which one call of the vendor's takes.
template <typename T>
struct Piece {
  // Copies them to `matrices`, column-major and scaled.
  absl::Status Load(bool lower) const {
    LINALGD_RETURN_IF_ERROR(
        stream.elementwise().Copy(a.With(a.layout.Sliced(0, first, count)), ColumnMajor(matrices)));
    return CudaStatus(checks().Prepare(stream.queue(), matrices, lower), "scaling");
  }
  // Puts the values in order, which the vendor can miss by a rounding error, and gives a singular
  // value of zero no sign.
  absl::Status Tidy() const {
    const bool singular = f.method == Method::kSvd;
    const MutableView all = values_view();
    if (singular) LINALGD_RETURN_IF_ERROR(MapInto(stream, MapKind::kAbs, all, {}, all));
    LINALGD_ASSIGN_OR_RETURN(const Buffer sorted, Sort(stream, all, 1, {.descending = singular}));
    return Copy(stream, sorted.view(), all);
  }
  // Tidies, and gives Probe's ratios. Values alone cannot be checked.
  absl::StatusOr<std::vector<double>> Check() const {
    LINALGD_RETURN_IF_ERROR(Tidy());
    if (f.values_only) return std::vector<double>(count);
    const bool lower = f.method == Method::kEigh;
    LINALGD_RETURN_IF_ERROR(Load(lower));
    return Probe(stream,
                 {ColumnMajor(matrices), lower, ColumnMajor(vectors(lower ? f.right : f.left)),
                  values_view(), ColumnMajor(vectors(f.right))});
  }
  absl::Status Judge() const {
    return CudaStatus(checks().Judge(stream.queue(), values(), info()), "scaling");
  }

  Piece Only(int64_t index) const { return {stream, a, f, first + index, 1, matrices, magnitudes}; }
  MutableView ColumnMajor(T* data) const {
    const int64_t n = f.rows;
    return {reinterpret_cast<std::byte*>(data), f.dtype, {0, {count, n, n}, {n * n, 1, n}}};
  }
  MutableView values_view() const {
    return {reinterpret_cast<std::byte*>(values()), f.dtype, Layout::Contiguous({count, f.rows})};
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

template <typename T>
using Routine = absl::Status (*)(const Piece<T>&);

// Gives `careful` each matrix that `quick` got wrong or gave up on. One that it gets wrong too has
// not converged.
template <typename T>
absl::Status Decompose(const Piece<T>& p, Routine<T> quick, Routine<T> careful) {
  std::vector<double> ratios(p.count);
  std::vector<int32_t> info(p.count, 1);
  if (const absl::Status status = quick(p); !absl::IsInternal(status)) {
    LINALGD_RETURN_IF_ERROR(status);
    LINALGD_ASSIGN_OR_RETURN(ratios, p.Check());
    LINALGD_RETURN_IF_ERROR(p.stream.Download(
        reinterpret_cast<const std::byte*>(p.info()),
        {reinterpret_cast<std::byte*>(info.data()), info.size() * sizeof(int32_t)}));
  }
  for (int64_t i = 0; i < p.count; ++i) {
    if (info[i] == 0 && ratios[i] <= kQuickLimit) continue;
    const Piece<T> one = p.Only(i);
    LINALGD_RETURN_IF_ERROR(careful(one));
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ratio, one.Check());
    if (ratio[0] <= kCarefulLimit) continue;
    LINALGD_RETURN_IF_ERROR(
        Fill(p.stream,
             {reinterpret_cast<std::byte*>(one.info()), DType::kI32, Layout::Contiguous({})}, 1));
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
  return Copy(p.stream, p.ColumnMajor(p.matrices), p.ColumnMajor(p.vectors(p.f.right)));
}

// By Jacobi's rotations, for one matrix.
template <typename T>
absl::Status EighByRotations(const Piece<T>& p) {
  syevjInfo_t settings = nullptr;
  LINALGD_RETURN_IF_ERROR(VendorStatus(cusolverDnCreateSyevjInfo(&settings), "eigh"));
  const std::unique_ptr<syevjInfo, decltype(&cusolverDnDestroySyevjInfo)> owner(
      settings, &cusolverDnDestroySyevjInfo);
  const int n = static_cast<int>(p.f.rows);
  const auto call = [&](auto f32, auto f64, cusolverDnHandle_t solver, auto... rest) {
    return std::get<std::is_same_v<T, double>>(std::pair(f32, f64))(
        solver, p.job(), CUBLAS_FILL_MODE_LOWER, n, p.matrices, n, p.values(), rest..., settings);
  };
  int elements = 0;
  LINALGD_RETURN_IF_ERROR(p.Load(true));
  LINALGD_RETURN_IF_ERROR(CallSolver(
      p.stream, "eigh", 1,
      [&](cusolverDnHandle_t solver, SolverWork& w) {
        const cusolverStatus_t status =
            call(cusolverDnSsyevj_bufferSize, cusolverDnDsyevj_bufferSize, solver, &elements);
        w.device_bytes = elements * sizeof(T);
        return status;
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, int64_t /*index*/) {
        return call(cusolverDnSsyevj, cusolverDnDsyevj, solver, static_cast<T*>(w.device), elements,
                    p.info());
      }));
  return KeepEigenvectors(p);
}

// By reduction to a tridiagonal matrix.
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
  return KeepEigenvectors(p);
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

// By the polar decomposition, unless that has perturbed a nearly singular matrix by more than
// rounding would.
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
  return perturbation <= n * p.f.dtype.epsilon() / 2 ? absl::OkStatus() : SvdByIteration(p);
}

}  // namespace

absl::Status VendorEigh(CudaStream& stream, const View& a, const Factors& f) {
  return VisitReal(f.dtype, [&]<typename T>(T) {
    return InPieces<T>(stream, a, f, kMostElementsPerCall / (f.rows * f.rows), Eigh<T>,
                       EighByRotations<T>);
  });
}

absl::Status VendorSvd(CudaStream& stream, const View& a, const Factors& f) {
  return VisitReal(f.dtype, [&]<typename T>(T) {
    return InPieces<T>(stream, a, f, 1, Svd<T>, SvdByIteration<T>);
  });
}

}  // namespace linalgd::core
