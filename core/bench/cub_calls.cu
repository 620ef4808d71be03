#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "core/bench/cub_calls.h"

namespace linalgd::bench {

template <typename T>
cudaError_t Cub<T>::Sum(CubWork& work, const T* x, int64_t count, T* sum) {
  return cub::DeviceReduce::Sum(work.data, work.bytes, x, sum, count, work.queue);
}

template <typename T>
cudaError_t Cub<T>::InclusiveSum(CubWork& work, const T* x, int count, T* out) {
  return cub::DeviceScan::InclusiveSum(work.data, work.bytes, x, out, count, work.queue);
}

template <typename T>
cudaError_t Cub<T>::SortKeys(CubWork& work, const T* x, uint32_t count, T* out) {
  return cub::DeviceRadixSort::SortKeys(work.data, work.bytes, x, out, count, 0, 8 * sizeof(T),
                                        work.queue);
}

template <typename T>
cudaError_t Cub<T>::Flagged(CubWork& work, const T* x, const bool* mask, int count, T* out,
                            int64_t* found) {
  return cub::DeviceSelect::Flagged(work.data, work.bytes, x, mask, out, found, count, work.queue);
}

template struct Cub<float>;
template struct Cub<double>;

}  // namespace linalgd::bench
