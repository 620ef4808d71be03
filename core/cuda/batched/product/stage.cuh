// Moves a dense run of matrices between global and shared memory, with all threads of a block, and
// multiplies what lies there.
#pragma once

#include "core/cuda/batched/product/args.h"
#include "core/cuda/batched/warp.cuh"

namespace linalgd::core::batched {

// Starts to copy the first `count` elements one by one, and zeros for the rest.
template <typename T>
__forceinline__ void LoadElements(StageLayout stage, int threads, const T* source, long long count,
                                  T* shared) {
#pragma unroll 1
  for (int i = threadIdx.x; i < stage.elements(); i += threads) {
    CopyAsync(shared + stage.Place(i), i < count ? source + i : source, i < count);
  }
}

// Calls visit(index, place) for the first element of each pack that falls to this thread.
template <typename Visit>
__forceinline__ void ForEachPack(StageLayout stage, int threads, Visit visit) {
#pragma unroll 8
  for (int i = 0; i < DivideUp(stage.elements(), threads * stage.pack); ++i) {
    const unsigned index = (i * threads + threadIdx.x) * stage.pack;
    if (index < stage.elements()) visit(index, stage.Place(index));
  }
}

// Starts to fill a stage, a whole number of packs, from `count` elements that are aligned to one.
// AwaitCopies() and a barrier end that.
template <typename T>
__forceinline__ void LoadStage(StageLayout stage, int threads, const T* source, long long count,
                               T* shared) {
  if (count < stage.elements()) return LoadElements(stage, threads, source, count, shared);
  ForEachPack(stage, threads, [&](unsigned index, unsigned place) {
    CopyAsync(reinterpret_cast<Pack<T>*>(shared + place),
              reinterpret_cast<const Pack<T>*>(source + index));
  });
}

// Writes at most `count` elements.
template <typename T>
__forceinline__ void StoreStage(StageLayout stage, int threads, const T* shared, long long count,
                                T* destination) {
  if (count < stage.elements()) {
#pragma unroll 1
    for (int i = threadIdx.x; i < count; i += threads) destination[i] = shared[stage.Place(i)];
    return;
  }
  ForEachPack(stage, threads, [&](unsigned index, unsigned place) {
    *reinterpret_cast<Pack<T>*>(destination + index) =
        *reinterpret_cast<const Pack<T>*>(shared + place);
  });
}

// One thread's share of a result, in registers.
template <typename T>
class Patch {
 public:
  // `member` is the thread's number in its team.
  __forceinline__ Patch(Split rows, Split columns, unsigned member)
      : rows_(rows),
        columns_(columns),
        down_(member / columns.threads),
        across_(member % columns.threads) {}

  // Adds the outer product of two vectors, whose elements are the strides apart.
  __forceinline__ void Add(const T* left, int left_stride, const T* right, int right_stride) {
    T x[kMost];
    T y[kMost];
    Gather(rows_, down_, left, left_stride, x);
    Gather(columns_, across_, right, right_stride, y);
    ForEachIndex([&](int i, int j) { sums_[i][j] = fma(x[i], y[j], sums_[i][j]); });
  }

  __forceinline__ void Write(T* matrix, int pitch) const {
    ForEachIndex([&](int i, int j) {
      const int row = down_ + i * rows_.threads;
      const int column = across_ + j * columns_.threads;
      if (row < rows_.extent && column < columns_.extent)
        matrix[row * pitch + column] = sums_[i][j];
    });
  }

 private:
  static constexpr int kMost = Split::kMostEach;

  // Only a thread's last element may not exist. The vector's last stands in for it.
  static __forceinline__ void Gather(Split split, int first, const T* vector, int stride,
                                     T (&values)[kMost]) {
#pragma unroll
    for (int i = 0; i < kMost; ++i) {
      const int index = first + i * split.threads;
      const bool exists = (i + 1) * split.threads <= split.extent;
      if (i < split.each())
        values[i] = vector[(exists ? index : min(index, split.extent - 1)) * stride];
    }
  }

  template <typename Visit>
  __forceinline__ void ForEachIndex(Visit visit) const {
#pragma unroll
    for (int i = 0; i < kMost; ++i) {
#pragma unroll
      for (int j = 0; j < kMost; ++j) {
        if (i < rows_.each() && j < columns_.each()) visit(i, j);
      }
    }
  }

  const Split rows_;
  const Split columns_;
  const int down_;
  const int across_;
  T sums_[kMost][kMost] = {};
};

}  // namespace linalgd::core::batched
