// Copies and casts. The common ones run on the loop of elementwise.cuh. All other pairs of numbers
// share one kernel, in which a thread owns an element and branches on the two formats.
#include "core/cuda/ops/elementwise.cuh"

namespace linalgd::core::kernels {
namespace {

template <typename From, typename To = From>
struct Convert {
  using In = From;
  using Out = To;
  static constexpr int kInputs = 1;

  __device__ To operator()(From x, From) const { return static_cast<To>(x); }
};

template <typename T>
__device__ T Read(const std::byte* address) {
  return *reinterpret_cast<const T*>(address);
}

template <typename T>
__device__ void Write(std::byte* address, T value) {
  *reinterpret_cast<T*>(address) = value;
}

// The bits of the integer of format `to` that `x` becomes.
__device__ uint64_t IntegerBits(double x, NumberFormat to) {
  const bool is_signed = to.family == NumberFormat::kSigned;
  const uint64_t highest = UINT64_MAX >> (64 - 8 * to.bytes + is_signed);
  const double beyond = 2 * static_cast<double>(highest / 2 + 1);
  if (x != x) return 0;
  if (x >= beyond) return highest;
  if (!is_signed) return x <= 0 ? 0 : static_cast<uint64_t>(x);
  return x <= -beyond ? ~highest : static_cast<int64_t>(x);
}
__device__ uint64_t IntegerBits(int64_t x, NumberFormat) { return x; }
__device__ uint64_t IntegerBits(uint64_t x, NumberFormat) { return x; }

// A double that rounds to a 16-bit float as `x` does: the low bits of a long integer fold into one.
__device__ double ForSmallFloat(double x) { return x; }
__device__ double ForSmallFloat(uint64_t x) {
  return x >> 53 == 0 || x % 2048 == 0 ? x : (x & ~uint64_t{2047}) | 2048;
}
__device__ double ForSmallFloat(int64_t x) {
  const auto bits = static_cast<uint64_t>(x);
  return x < 0 ? -ForSmallFloat(0 - bits) : ForSmallFloat(bits);
}

template <typename Number>
__device__ void Store(std::byte* address, NumberFormat to, Number x) {
  if (to.family == NumberFormat::kBrainFloat) {
    Write(address, Narrow<BFloat16>(ForSmallFloat(x)));
  } else if (to.family == NumberFormat::kFloat) {
    if (to.bytes == 2) Write(address, Narrow<Float16>(ForSmallFloat(x)));
    if (to.bytes == 4) Write<float>(address, x);
    if (to.bytes == 8) Write<double>(address, x);
  } else {
    const uint64_t bits = IntegerBits(x, to);
    if (to.bytes == 1) Write<uint8_t>(address, bits);
    if (to.bytes == 2) Write<uint16_t>(address, bits);
    if (to.bytes == 4) Write<uint32_t>(address, bits);
    if (to.bytes == 8) Write<uint64_t>(address, bits);
  }
}

__global__ void __launch_bounds__(kElementwiseThreads)
    CastKernel(const __grid_constant__ ElementwisePlan plan, NumberFormat from, NumberFormat to) {
  const int64_t index = FirstIndex();
  if (index >= plan.count) return;
  const auto at = Locate<2>(plan.indexer, index);
  std::byte* const out = plan.out + at.of[0];
  const std::byte* const in = plan.in[0] + at.of[1];
  if (from.family == NumberFormat::kBrainFloat) {
    Store<double>(out, to, Widen(Read<BFloat16>(in)));
  } else if (from.family == NumberFormat::kFloat) {
    Store<double>(out, to,
                  from.bytes == 2   ? Widen(Read<Float16>(in))
                  : from.bytes == 4 ? Read<float>(in)
                                    : Read<double>(in));
  } else {
    const uint64_t bits = from.bytes == 1   ? Read<uint8_t>(in)
                          : from.bytes == 2 ? Read<uint16_t>(in)
                          : from.bytes == 4 ? Read<uint32_t>(in)
                                            : Read<uint64_t>(in);
    const int unused = 64 - 8 * from.bytes;
    if (from.family == NumberFormat::kUnsigned) {
      Store(out, to, bits);
    } else {
      Store(out, to, static_cast<int64_t>(bits << unused) >> unused);
    }
  }
}

}  // namespace

cudaError_t LaunchMove(cudaStream_t queue, const ElementwisePlan& plan, int word_bytes) {
  if (word_bytes == 1) return LaunchElementwise(queue, plan, Convert<uint8_t>());
  if (word_bytes == 2) return LaunchElementwise(queue, plan, Convert<uint16_t>());
  if (word_bytes == 4) return LaunchElementwise(queue, plan, Convert<uint32_t>());
  return LaunchElementwise(queue, plan, Convert<uint64_t>());
}

cudaError_t LaunchFloatCast(cudaStream_t queue, const ElementwisePlan& plan, bool widen) {
  return widen ? LaunchElementwise(queue, plan, Convert<float, double>())
               : LaunchElementwise(queue, plan, Convert<double, float>());
}

cudaError_t LaunchCast(cudaStream_t queue, const ElementwisePlan& plan, NumberFormat from,
                       NumberFormat to) {
  const Grid grid = {CeilDiv(plan.count, kElementwiseThreads), kElementwiseThreads};
  return Launch<CastKernel>(grid, queue, plan, from, to);
}

}  // namespace linalgd::core::kernels
