// cuSOLVER's geev takes one matrix at a time, and does part of its work on the host.

#include <cmath>
#include <memory>

#include "core/cuda/linalg/spectral/piece.h"
#include "core/cuda/linalg/spectral/vendor_spectral.h"
#include "core/cuda/vendor/solver_call.h"
#include "core/linalg/eig.h"
#include "core/linalg/triangular.h"
#include "core/ops/random.h"

namespace linalgd::core {
namespace {

// Fails each matrix whose vectors are not of length 1, or leave a gross residual in one random
// combination. The limit is wide, since balancing can cost a right result some digits. The largest
// element of each of `a` is near 1.
absl::Status CheckEigenvectors(Stream& stream, const View& a, const Factors& f) {
  using enum MapKind;
  const DType real = f.dtype.real();
  const DType complex = f.dtype.complex();
  LINALGD_ASSIGN_OR_RETURN(const Buffer noise,
                           Random(stream, Distribution::kNormal, {real, {1, 1, f.rows}}, {}));
  Calculation c(stream);
  const MutableView rows = c.New({complex, a.shape()});
  c.Do([&](Stream& s) { return CopyEigenvectors(s, f, rows); });
  const MutableView x = c.New({complex, {f.count, 1, f.rows}});
  c.Copy(noise.view(), x);
  const View values = f.values_view().With(x.layout);
  const View matrices = a.dtype == complex ? a : View(c.Clone(a, complex));
  const View residual = c.Map(kSubtract, {c.Matmul(c.Matmul(x, rows), Transposed(matrices)),
                                          c.Matmul(c.Map(kMultiply, {x, values}), rows)});
  const View lengths = c.Reduce(ReduceKind::kNorm, rows, {2});
  const View stretch = c.Map(kAbs, {c.Map(kSubtract, {lengths, c.Constant(real, 1)})});
  const View limit = c.Constant(real, std::sqrt(real.epsilon()) * static_cast<double>(f.rows));
  for (const View& errors : {residual, stretch}) {
    NoteFailedStep(c, c.Map(kLessEqual, {c.Reduce(ReduceKind::kNorm, errors, {1, 2}), limit}),
                   InfoOf(f));
  }
  return c.status();
}

template <typename T>
absl::Status Geev(const Piece<T>& all, cusolverDnParams_t settings, int64_t index) {
  constexpr cudaDataType kType = Vendor<T>::kType;
  const Factors& f = all.f;
  const int64_t n = f.rows;
  const cudaDataType complex = f.dtype.complex() == DType::kC64 ? CUDA_C_32F : CUDA_C_64F;
  const Piece<T> one = all.Part(index, 1);
  const auto call = [&](auto routine, cusolverDnHandle_t solver, auto... rest) {
    return routine(solver, settings, CUSOLVER_EIG_MODE_NOVECTOR, all.job(), n, kType, one.matrices,
                   n, complex, all.values() + 2 * index * n, kType, nullptr, n, kType,
                   one.vectors(f.right), n, kType, rest...);
  };
  return CallSolver(
      all.stream, "eig", 1,
      [&](cusolverDnHandle_t solver, SolverWork& w) {
        return call(cusolverDnXgeev_bufferSize, solver, &w.device_bytes, &w.host_bytes);
      },
      [&](cusolverDnHandle_t solver, const SolverWork& w, int64_t /*index*/) {
        return call(cusolverDnXgeev, solver, w.device, w.device_bytes, w.host, w.host_bytes,
                    one.info());
      });
}

template <typename T>
absl::Status Eig(CudaStream& stream, const View& a, const Factors& f) {
  cusolverDnParams_t settings = nullptr;
  LINALGD_RETURN_IF_ERROR(VendorStatus(cusolverDnCreateParams(&settings), "eig"));
  const std::unique_ptr<cusolverDnParams, Destroyer<cusolverDnDestroyParams>> owner(settings);
  LINALGD_ASSIGN_OR_RETURN(const Memory matrices, stream.Allocate(ByteCount(f.dtype, a.shape())));
  LINALGD_ASSIGN_OR_RETURN(const Memory magnitudes, stream.Allocate(f.count * sizeof(uint32_t)));
  LINALGD_RETURN_IF_ERROR(stream.Clear(magnitudes));
  const Piece<T> all = {stream, a, f, 0, f.count, matrices.as<T>(), magnitudes.as<uint32_t>()};
  LINALGD_RETURN_IF_ERROR(all.Load(false));
  for (int64_t i = 0; i < f.count; ++i) LINALGD_RETURN_IF_ERROR(Geev(all, settings, i));
  if (!f.values_only) {
    LINALGD_RETURN_IF_ERROR(all.Load(false));
    LINALGD_RETURN_IF_ERROR(CheckEigenvectors(stream, all.matrices_view(), f));
  }
  const kernels::ScaledBatch<T> both_parts = {f.count, 2 * f.rows, all.magnitudes};
  return CudaStatus(both_parts.Judge(stream.queue(), all.values(), all.info()), "scaling");
}

}  // namespace

absl::Status VendorEig(CudaStream& stream, const View& a, const Factors& f) {
  return VisitVendorType(f.dtype, [&]<typename T>(T) { return Eig<T>(stream, a, f); });
}

}  // namespace linalgd::core
