#pragma once

#include <cstdint>
#include <vector>

#include "core/cuda/linalg/spectral/probe.h"
#include "core/cuda/linalg/spectral/scaled_batch.h"
#include "core/cuda/vendor/vendor.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/sort.h"

namespace linalgd::core {

// Consecutive matrices of a batch, which one call of the vendor's takes.
template <typename T>
struct Piece {
  // Copies them to `matrices`, column-major and scaled.
  absl::Status Load(bool lower) const {
    LINALGD_RETURN_IF_ERROR(
        stream.elementwise().Copy(a.With(a.layout.Sliced(0, first, count)), matrices_view()));
    if (lower) LINALGD_RETURN_IF_ERROR(MakeDiagonalsReal(stream, matrices_view()));
    return CudaStatus(checks().Prepare(stream.queue(), matrices, lower), "scaling");
  }
  // The same for eigh, which overwrites eigh_input() with the vectors. Check needs no second Load.
  absl::Status LoadForEigh() const {
    LINALGD_RETURN_IF_ERROR(Load(true));
    return f.values_only ? absl::OkStatus() : Copy(stream, matrices_view(), vectors_view(f.right));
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
  // Tidies, and gives Probe's ratios. Of values alone only `info` can be checked.
  absl::StatusOr<std::vector<double>> Check() const {
    LINALGD_RETURN_IF_ERROR(Tidy());
    if (f.values_only) {
      LINALGD_ASSIGN_OR_RETURN(const HostArray infos, ToHost(stream, info_view()));
      std::vector<double> ratios = infos.ToDoubles();
      for (double& ratio : ratios) ratio = ratio == 0 ? 0 : kWorstRatio;
      return ratios;
    }
    const bool lower = f.method == Method::kEigh;
    if (!lower) LINALGD_RETURN_IF_ERROR(Load(false));
    return Probe(stream, {matrices_view(), lower, vectors_view(lower ? f.right : f.left),
                          values_view(), vectors_view(f.right), info_view()});
  }
  absl::Status Judge() const {
    return CudaStatus(checks().Judge(stream.queue(), values(), info()), "scaling");
  }

  // Some of them, in the place where Load has put them.
  Piece Part(int64_t index, int64_t size) const {
    return {stream, a, f, first + index, size, matrices + index * f.rows * f.rows, magnitudes};
  }
  // One of them, which must be loaded again.
  Piece Only(int64_t index) const { return {stream, a, f, first + index, 1, matrices, magnitudes}; }
  // A view keeps the base of its buffer, since kernels take the alignment from its offset.
  MutableView ColumnMajor(std::byte* base, int64_t skipped) const {
    const int64_t n = f.rows;
    return {base, f.dtype, {skipped * n * n, {count, n, n}, {n * n, 1, n}}};
  }
  MutableView matrices_view() const {
    return ColumnMajor(reinterpret_cast<std::byte*>(matrices), 0);
  }
  MutableView vectors_view(const Memory& all) const { return ColumnMajor(all.data(), first); }
  MutableView values_view() const {
    return f.values_view().With(Layout::Contiguous({count, f.rows}, first * f.rows));
  }
  MutableView info_view() const {
    return {f.info.data(), DType::kI32, Layout::Contiguous({count}, first)};
  }
  kernels::ScaledBatch<T> checks() const { return {count, f.rows, magnitudes + first}; }
  RealOf<T>* values() const { return f.values.as<RealOf<T>>() + first * f.rows; }
  int32_t* info() const { return f.info.as<int32_t>() + first; }
  T* vectors(const Memory& all) const {
    return f.values_only ? nullptr : all.as<T>() + first * f.rows * f.rows;
  }
  T* eigh_input() const { return f.values_only ? matrices : vectors(f.right); }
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

}  // namespace linalgd::core
