#include <cub/device/device_radix_sort.cuh>

#include "core/cuda/ops/index/radix_sort.h"

namespace linalgd::core::kernels {

template <typename T>
cudaError_t RadixSort(cudaStream_t queue, void* work, size_t& work_bytes, TwoBuffers<T>& keys,
                      uint32_t count) {
  cub::DoubleBuffer<T> both(keys.current, keys.spare);
  const cudaError_t error =
      cub::DeviceRadixSort::SortKeys(work, work_bytes, both, count, 0, 8 * sizeof(T), queue);
  keys = {both.Current(), both.Alternate()};
  return error;
}

template <typename Key>
cudaError_t RadixSort(cudaStream_t queue, void* work, size_t& work_bytes, TwoBuffers<Key>& keys,
                      TwoBuffers<uint32_t>& places, uint32_t count, int bits) {
  cub::DoubleBuffer<Key> both_keys(keys.current, keys.spare);
  cub::DoubleBuffer<uint32_t> both_places(places.current, places.spare);
  const cudaError_t error = cub::DeviceRadixSort::SortPairs(work, work_bytes, both_keys,
                                                            both_places, count, 0, bits, queue);
  keys = {both_keys.Current(), both_keys.Alternate()};
  places = {both_places.Current(), both_places.Alternate()};
  return error;
}

template cudaError_t RadixSort(cudaStream_t, void*, size_t&, TwoBuffers<float>&, uint32_t);
template cudaError_t RadixSort(cudaStream_t, void*, size_t&, TwoBuffers<double>&, uint32_t);
template cudaError_t RadixSort(cudaStream_t, void*, size_t&, TwoBuffers<int32_t>&, uint32_t);
template cudaError_t RadixSort(cudaStream_t, void*, size_t&, TwoBuffers<int64_t>&, uint32_t);
template cudaError_t RadixSort(cudaStream_t, void*, size_t&, TwoBuffers<uint32_t>&,
                               TwoBuffers<uint32_t>&, uint32_t, int);
template cudaError_t RadixSort(cudaStream_t, void*, size_t&, TwoBuffers<uint64_t>&,
                               TwoBuffers<uint32_t>&, uint32_t, int);

}  // namespace linalgd::core::kernels
