#include "core/cuda/warm_up.h"

#include "core/array/status_macros.h"
#include "core/cuda/linalg/cholesky/large_cholesky.h"
#include "core/cuda/linalg/qr/blocked_qr.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/sort.h"

namespace linalgd::core {
namespace {

// Above the reach of the batched kernels, and enough for the libraries' blocked code.
constexpr int64_t kOrder = 1280;

// Only a much larger Cholesky or QR would call cuBLAS by itself.
absl::Status WarmUpProductsOfPanels(CudaStream& stream, const View& a) {
  Factors cholesky = {Method::kCholesky, a.dtype, 1, kOrder, kOrder};
  LINALGD_RETURN_IF_ERROR(cholesky.Allocate(stream));
  LINALGD_RETURN_IF_ERROR(LargeCholesky(stream, a, cholesky, {.largest_whole = 0, .panel = 256}));
  Factors qr = {Method::kQr, a.dtype, 1, kOrder, kOrder};
  LINALGD_RETURN_IF_ERROR(qr.Allocate(stream));
  return FactorBlockedQr(stream, a, qr, {.most_for_one_level = 0});
}

absl::Status WarmUp(Stream& stream, DType dtype) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer identity, Buffer::Zeros(stream, {dtype, {kOrder, kOrder}}));
  const MutableView a = identity.view();
  LINALGD_RETURN_IF_ERROR(Fill(stream, a.With(a.layout.Diagonal()), 1));
  const auto columns = [&](int64_t count) { return a.With(a.layout.Sliced(1, 0, count)); };
  for (const int64_t count : {int64_t{1}, kOrder}) {
    LINALGD_RETURN_IF_ERROR(Matmul(stream, a, columns(count)).status());
    LINALGD_RETURN_IF_ERROR(Matmul(stream, a.With(a.layout.Transposed()), columns(count)).status());
  }
  for (const MethodRow& method : kMethods) {
    if (!method.solves || method.triangular) continue;
    LINALGD_ASSIGN_OR_RETURN(const auto factors, Factorization::Compute(stream, method.kind, a));
    LINALGD_RETURN_IF_ERROR(factors->Solve(stream, columns(1)).status());
    LINALGD_RETURN_IF_ERROR(factors->Solve(stream, a).status());
  }
  return WarmUpProductsOfPanels(static_cast<CudaStream&>(stream), a.With(a.layout.WithNewAxis(0)));
}

// CUB has kernels of its own for a short sort, and cuBLAS for complex numbers.
absl::Status WarmUpArrays(Stream& stream) {
  for (const DType dtype : {DType::kF32, DType::kF64, DType::kI32, DType::kI64}) {
    for (const int64_t count : {1000, 1 << 20}) {
      LINALGD_ASSIGN_OR_RETURN(const Buffer x, Buffer::Zeros(stream, {dtype, {count}}));
      LINALGD_RETURN_IF_ERROR(Sort(stream, x.view(), 0, {}).status());
      LINALGD_RETURN_IF_ERROR(Sort(stream, x.view(), 0, {.indices = true}).status());
    }
  }
  for (const DType dtype : {DType::kC64, DType::kC128}) {
    LINALGD_ASSIGN_OR_RETURN(const Buffer x, Buffer::Zeros(stream, {dtype, {kOrder, kOrder}}));
    LINALGD_RETURN_IF_ERROR(Matmul(stream, x.view(), x.view()).status());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WarmUp(Stream& stream) {
  LINALGD_RETURN_IF_ERROR(WarmUpArrays(stream));
  LINALGD_RETURN_IF_ERROR(WarmUp(stream, DType::kF32));
  LINALGD_RETURN_IF_ERROR(WarmUp(stream, DType::kF64));
  return stream.Synchronize();
}

}  // namespace linalgd::core
