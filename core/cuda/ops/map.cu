// Scal and the elementwise arithmetic, on the loop of elementwise.cuh.
#include "core/cuda/ops/elementwise.cuh"
#include "core/ops/functions.h"

namespace linalgd::core::kernels {
namespace {

template <typename T>
using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <typename T>
struct Scale {
  using In = T;
  using Out = T;
  static constexpr int kInputs = 1;

  __device__ T operator()(T x, T) const { return Narrow<T>(alpha * Widen(x)); }

  Wide<T> alpha;
};

constexpr size_t kFunctionCount = std::size(kCommonFunctions);

// Whether a function has many instructions.
constexpr bool IsLong(MapKind kind) {
  return kind == MapKind::kPower || kind == MapKind::kSqrt || kind == MapKind::kExp ||
         kind == MapKind::kLog;
}

template <size_t kIndex>
struct Common {
  static constexpr MapKind kKind = kCommonFunctions[kIndex];
  static constexpr bool kIsBinary = IsBinary(kKind);
  static constexpr bool kIsLong = IsLong(kKind);
};

// The function `kind`, which is one of the long or of the short ones from `kIndex` on.
template <bool kLong, size_t kIndex = 0, typename W>
__device__ W Evaluate(MapKind kind, W a, W b) {
  if constexpr (kIndex == kFunctionCount) {
    return NAN;
  } else {
    using Row = Common<kIndex>;
    if constexpr (Row::kIsLong == kLong && Row::kIsBinary) {
      if (kind == Row::kKind) return functions::Function<Row::kKind>::Apply(a, b);
    } else if constexpr (Row::kIsLong == kLong) {
      if (kind == Row::kKind) return functions::Function<Row::kKind>::Apply(a);
    }
    return Evaluate<kLong, kIndex + 1>(kind, a, b);
  }
}

// Not inlined, since a thread has up to eight elements.
template <typename W>
__device__ __noinline__ W EvaluateLong(MapKind kind, W a, W b) {
  return Evaluate<true>(kind, a, b);
}

// The long functions have a kernel of their own, so that their registers do not slow the others.
template <typename T, bool kLong>
struct Apply {
  using In = T;
  using Out = T;
  static constexpr int kInputs = 2;

  __device__ T operator()(T a, T b) const {
    if constexpr (kLong) {
      return Narrow<T>(EvaluateLong(kind, Widen(a), Widen(b)));
    } else {
      return Narrow<T>(Evaluate<false>(kind, Widen(a), Widen(b)));
    }
  }

  MapKind kind;
};

}  // namespace

template <typename T>
cudaError_t LaunchScal(cudaStream_t queue, const ElementwisePlan& plan, double alpha) {
  return LaunchElementwise(queue, plan, Scale<T>{static_cast<Wide<T>>(alpha)});
}

template <typename T>
cudaError_t LaunchMap(cudaStream_t queue, const ElementwisePlan& plan, MapKind kind) {
  return IsLong(kind) ? LaunchElementwise(queue, plan, Apply<T, true>{kind})
                      : LaunchElementwise(queue, plan, Apply<T, false>{kind});
}

template cudaError_t LaunchScal<Float16>(cudaStream_t, const ElementwisePlan&, double);
template cudaError_t LaunchScal<BFloat16>(cudaStream_t, const ElementwisePlan&, double);
template cudaError_t LaunchScal<float>(cudaStream_t, const ElementwisePlan&, double);
template cudaError_t LaunchScal<double>(cudaStream_t, const ElementwisePlan&, double);
template cudaError_t LaunchMap<Float16>(cudaStream_t, const ElementwisePlan&, MapKind);
template cudaError_t LaunchMap<BFloat16>(cudaStream_t, const ElementwisePlan&, MapKind);
template cudaError_t LaunchMap<float>(cudaStream_t, const ElementwisePlan&, MapKind);
template cudaError_t LaunchMap<double>(cudaStream_t, const ElementwisePlan&, MapKind);

}  // namespace linalgd::core::kernels
