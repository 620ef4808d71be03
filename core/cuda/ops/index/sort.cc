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
// The same holds for these longer rows, if they are so few that the sorts' launches take the time.
constexpr int64_t kLongestCountedIfFew = 512;
constexpr int64_t kMostComparisons = 1 << 25;
// From so many elements on, it pays to sort them without their places.
constexpr int64_t kFewestAlone = 1 << 19;

template <typename... Arguments>
absl::Status RadixSort(CudaStream& stream, Arguments&&... arguments) {
  size_t bytes = 0;
  LINALGD_RETURN_IF_CUDA_ERROR(kernels::RadixSort(stream.queue(), nullptr, bytes, arguments...));
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream.Allocate(bytes));
  return CudaStatus(kernels::RadixSort(stream.queue(), work.data(), bytes, arguments...), "sort");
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

// One row of elements that CUB takes as they are. It would order NaNs by their bits, so this waits
// to learn whether there are any.
template <typename T>
absl::Status SortElements(CudaStream& stream, const SortedRows& rows) {
  const int64_t bytes = rows.count * sizeof(T);
  const auto copy = [&](const void* from) {
    return CudaStatus(
        cudaMemcpyAsync(rows.out, from, bytes, cudaMemcpyDeviceToDevice, stream.queue()), "sort");
  };
  if constexpr (std::is_floating_point_v<T>) {
    LINALGD_ASSIGN_OR_RETURN(const Memory flag, stream.Allocate(sizeof(int)));
    LINALGD_RETURN_IF_ERROR(stream.Clear(flag));
    LINALGD_RETURN_IF_CUDA_ERROR(
        kernels::LaunchCopyAndFindNans(stream.queue(), reinterpret_cast<const T*>(rows.in),
                                       reinterpret_cast<T*>(rows.out), rows.count, flag.as<int>()));
    int found = 0;
    LINALGD_RETURN_IF_ERROR(
        stream.Download(flag.data(), {reinterpret_cast<std::byte*>(&found), sizeof(found)}));
    if (found != 0)
      return SortPlaces<std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>(stream, rows);
  } else {
    LINALGD_RETURN_IF_ERROR(copy(rows.in));
  }
  LINALGD_ASSIGN_OR_RETURN(const Memory spare, stream.Allocate(bytes));
  TwoBuffers<T> keys = {reinterpret_cast<T*>(rows.out), spare.as<T>()};
  LINALGD_RETURN_IF_ERROR(RadixSort(stream, keys, rows.count));
  return keys.current == spare.as<T>() ? copy(keys.current) : absl::OkStatus();
}

absl::Status SortRows(CudaStream& stream, DType dtype, const SortedRows& rows) {
  const int64_t length = rows.length.value;
  if (length <= kLongestCounted ||
      (length <= kLongestCountedIfFew && rows.count * length <= kMostComparisons)) {
    return CudaStatus(kernels::LaunchSortByCounting(stream.queue(), rows), "sort");
  }
  if (!rows.indices && rows.count == length && rows.count >= kFewestAlone) {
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
