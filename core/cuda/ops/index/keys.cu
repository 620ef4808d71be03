// A thread owns one element, or a few a block apart. Bound by memory, but for counting, which is
// bound by the cache, and searching, by the latency of its loads.
#include "core/cuda/ops/index/keys.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/cuda/runtime/launch.cuh"

namespace linalgd::core::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kSteps = 8;

Grid GridFor(int64_t count, int steps = 1) { return {CeilDiv(count, kThreads * steps), kThreads}; }

// Calls store(index, load(index)) for this thread's indices below `count`, with all loads first.
template <typename Load, typename Store>
__device__ void ForOwn(int64_t count, Load load, Store store) {
  decltype(load(0)) loaded[kSteps];
#pragma unroll
  for (int step = 0; step < kSteps; ++step)
    loaded[step] = load(min(FirstIndex(kSteps) + step * kThreads, count - 1));
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const int64_t index = FirstIndex(kSteps) + step * kThreads;
    if (index < count) store(index, loaded[step]);
  }
}

// The element at `from` belongs at `to`.
__device__ void Emit(const SortedRows& rows, int64_t from, int64_t to) {
  const auto move = [&]<typename Word>(Word) {
    reinterpret_cast<Word*>(rows.out)[to] = reinterpret_cast<const Word*>(rows.in)[from];
  };
  if (rows.indices) {
    reinterpret_cast<int64_t*>(rows.out)[to] = Split(from, rows.length);
    return;
  }
  if (rows.key.bytes == 1) move(uint8_t{});
  if (rows.key.bytes == 2) move(uint16_t{});
  if (rows.key.bytes == 4) move(uint32_t{});
  if (rows.key.bytes == 8) move(uint64_t{});
}

__global__ void CountingKernel(const SortedRows rows) {
  const int64_t index = FirstIndex();
  if (index >= rows.count) return;
  int64_t row = index;
  const int own = Split(row, rows.length);
  const int64_t first = index - own;
  const uint64_t key = rows.key.OfElement(rows.in, index);
  int before = 0;
#pragma unroll 4
  for (int i = 0; i < rows.length.value; ++i) {
    const uint64_t other = rows.key.OfElement(rows.in, first + i);
    before += other < key || (other == key && i < own);
  }
  Emit(rows, index, first + before);
}

template <typename Key>
__global__ void MakeKeysKernel(const SortedRows rows, Key* keys, uint32_t* places) {
  ForOwn(
      rows.count, [&](int64_t i) { return static_cast<Key>(rows.key.OfElement(rows.in, i)); },
      [&](int64_t i, Key key) {
        keys[i] = key;
        places[i] = i;
      });
}

__global__ void RowKeysKernel(const SortedRows rows, const uint32_t* places, uint32_t* keys) {
  ForOwn(
      rows.count, [&](int64_t i) { return places[i]; },
      [&](int64_t i, int64_t place) {
        Split(place, rows.length);
        keys[i] = place;
      });
}

__global__ void EmitKernel(const SortedRows rows, const uint32_t* places) {
  ForOwn(
      rows.count, [&](int64_t i) { return places[i]; },
      [&](int64_t i, int64_t place) { Emit(rows, place, i); });
}

template <typename T>
__global__ void CopyAndFindNansKernel(const T* in, T* out, int64_t count, int* found) {
  ForOwn(
      count, [&](int64_t i) { return in[i]; },
      [&](int64_t i, T x) {
        out[i] = x;
        if (isnan(x)) *found = 1;
      });
}

__global__ void SearchKernel(functions::SortKey key, const std::byte* sorted, int64_t length,
                             const std::byte* values, int64_t count, bool right, int64_t* out) {
  const int64_t index = FirstIndex();
  if (index < count)
    out[index] = key.CountBefore(sorted, length, key.OfElement(values, index), right);
}

}  // namespace

cudaError_t LaunchSortByCounting(cudaStream_t queue, const SortedRows& rows) {
  return Launch<CountingKernel>(GridFor(rows.count), queue, rows);
}

cudaError_t LaunchMakeKeys(cudaStream_t queue, const SortedRows& rows, void* keys,
                           uint32_t* places) {
  const Grid grid = GridFor(rows.count, kSteps);
  return rows.key.bytes == 8 ? Launch<MakeKeysKernel<uint64_t>>(
                                   grid, queue, rows, static_cast<uint64_t*>(keys), places)
                             : Launch<MakeKeysKernel<uint32_t>>(
                                   grid, queue, rows, static_cast<uint32_t*>(keys), places);
}

cudaError_t LaunchRowKeys(cudaStream_t queue, const SortedRows& rows, const uint32_t* places,
                          uint32_t* keys) {
  return Launch<RowKeysKernel>(GridFor(rows.count, kSteps), queue, rows, places, keys);
}

cudaError_t LaunchEmitSorted(cudaStream_t queue, const SortedRows& rows, const uint32_t* places) {
  return Launch<EmitKernel>(GridFor(rows.count, kSteps), queue, rows, places);
}

template <typename T>
cudaError_t LaunchCopyAndFindNans(cudaStream_t queue, const T* in, T* out, int64_t count,
                                  int* found) {
  return Launch<CopyAndFindNansKernel<T>>(GridFor(count, kSteps), queue, in, out, count, found);
}

template cudaError_t LaunchCopyAndFindNans(cudaStream_t, const float*, float*, int64_t, int*);
template cudaError_t LaunchCopyAndFindNans(cudaStream_t, const double*, double*, int64_t, int*);

cudaError_t LaunchSearch(cudaStream_t queue, functions::SortKey key, const std::byte* sorted,
                         int64_t length, const std::byte* values, int64_t count, bool right,
                         int64_t* out) {
  return Launch<SearchKernel>(GridFor(count), queue, key, sorted, length, values, count, right,
                              out);
}

}  // namespace linalgd::core::kernels
