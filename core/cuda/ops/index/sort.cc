// Chooses how to sort.

#include <bit>
#include <type_traits>

#include "core/cuda/ops/cuda_ops.h"
#include "core/cuda/ops/index/keys.h"
#include "core/cuda/ops/index/radix_sort.h"
#include "core/cuda/runtime/cuda_status.h"

namespace linalgd::core {
namespace {

using kernels::SortedRows;
using kernels::TwoBuffers;

// Up to this length, counting takes less time than two radix sorts.
constexpr int64_t kLongestCounted = 64;

template <typename... Arguments>
absl::Status RadixSort(CudaStream& stream, Arguments&&... arguments) {
  size_t bytes = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(kernels::RadixSort(stream.queue(), nullptr, bytes, arguments...));
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate(bytes));
  return CudaStatus(kernels::RadixSort(stream.queue(), work.data(), bytes, arguments...), "sort");
}

// One row of elements that CUB takes as they are.
template <typename T>
absl::Status SortElements(CudaStream& stream, const SortedRows& rows) {
  const int64_t bytes = rows.count * sizeof(T);
  LINALGD_ASSIGN_OR_RETURN(const Memory spare, stream.Allocate(bytes));
  TwoBuffers<T> keys = {reinterpret_cast<T*>(rows.out), spare.as<T>()};
  const auto copy = [&](const void* from) {
    return CudaStatus(
        cudaMemcpyAsync(rows.out, from, bytes, cudaMemcpyDeviceToDevice, stream.queue()), "sort");
  };
  if constexpr (std::is_floating_point_v<T>) {
    LINALGD_RETURN_IF_CUDA_ERROR(kernels::LaunchUnifyNans(
        stream.queue(), reinterpret_cast<const T*>(rows.in), keys.current, rows.count));
  } else {
    LINALGD_RETURN_IF_ERROR(copy(rows.in));
  }
  LINALGD_RETURN_IF_ERROR(RadixSort(stream, keys, rows.count));
  return keys.current == spare.as<T>() ? copy(keys.current) : absl::OkStatus();
}

// Sorts the places of all elements by their keys, and then by their rows.
template <typename Key>
absl::Status SortPlaces(CudaStream& stream, const SortedRows& rows) {
  Memory held[4];
  for (int i = 0; i < 4; ++i) {
    LINALGD_ASSIGN_OR_RETURN(
        held[i], stream.Allocate(rows.count * (i < 2 ? sizeof(Key) : sizeof(uint32_t))));
  }
  TwoBuffers<Key> keys = {held[0].as<Key>(), held[1].as<Key>()};
  TwoBuffers<uint32_t> places = {held[2].as<uint32_t>(), held[3].as<uint32_t>()};
  LINALGD_RETURN_IF_CUDA_ERROR(
      kernels::LaunchMakeKeys(stream.queue(), rows, keys.current, places.current));
  LINALGD_RETURN_IF_ERROR(RadixSort(stream, keys, places, rows.count, 8 * rows.key.bytes));
  if (const uint64_t last_row = rows.count / rows.length.value - 1; last_row > 0) {
    TwoBuffers<uint32_t> numbers = {held[0].as<uint32_t>(), held[1].as<uint32_t>()};
    LINALGD_RETURN_IF_CUDA_ERROR(
        kernels::LaunchRowKeys(stream.queue(), rows, places.current, numbers.current));
    LINALGD_RETURN_IF_ERROR(
        RadixSort(stream, numbers, places, rows.count, std::bit_width(last_row)));
  }
  return CudaStatus(kernels::LaunchEmitSorted(stream.queue(), rows, places.current), "sort");
}

absl::Status SortRows(CudaStream& stream, DType dtype, const SortedRows& rows) {
  if (rows.length.value <= kLongestCounted)
    return CudaStatus(kernels::LaunchSortByCounting(stream.queue(), rows), "sort");
  if (!rows.indices && rows.count == rows.length.value) {
    if (dtype == DType::kF32) return SortElements<float>(stream, rows);
    if (dtype == DType::kF64) return SortElements<double>(stream, rows);
    if (dtype == DType::kI32) return SortElements<int32_t>(stream, rows);
    if (dtype == DType::kI64) return SortElements<int64_t>(stream, rows);
  }
  return dtype.size() == 8 ? SortPlaces<uint64_t>(stream, rows)
                           : SortPlaces<uint32_t>(stream, rows);
}

}  // namespace

absl::Status CudaSorting::Sort(const View& x, bool indices, const MutableView& out) {
  const SortedRows rows = {SortKeyOf(x.dtype), x.data(),
                           out.data(),         indices,
                           x.layout.count(),   kernels::Divisor(x.shape()[1])};
  // An element takes as long as about 500 multiply-adds.
  return stream_.RunAtPriorityFor({rows.count, 500},
                                  [&] { return SortRows(stream_, x.dtype, rows); });
}

absl::Status CudaSorting::Search(const View& sorted, const View& values, bool right,
                                 const MutableView& out) {
  return CudaStatus(kernels::LaunchSearch(stream_.queue(), SortKeyOf(values.dtype), sorted.data(),
                                          sorted.shape()[0], values.data(), values.shape()[0],
                                          right, reinterpret_cast<int64_t*>(out.data())),
                    "search");
}

}  // namespace linalgd::core
