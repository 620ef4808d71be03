// Scal and the elementwise arithmetic, on the loop of elementwise.cuh.
#include "core/cuda/ops/elementwise.cuh"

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

template <typename W>
__device__ W Arithmetic(MapKind kind, W a, W b) {
  switch (kind) {
    case MapKind::kAdd:
      return a + b;
    case MapKind::kSubtract:
      return a - b;
    case MapKind::kMultiply:
      return a * b;
    case MapKind::kDivide:
      return a / b;
    case MapKind::kMinimum:
      return a < b || a != a ? a : b;
    case MapKind::kMaximum:
      return a > b || a != a ? a : b;
    case MapKind::kNegate:
      return -a;
    default:
      return fabs(a);
  }
}

// Not inlined, since each is long and a thread has up to eight elements.
template <typename W>
__device__ __noinline__ W Function(MapKind kind, W a, W b) {
  switch (kind) {
    case MapKind::kPower:
      return pow(a, b);
    case MapKind::kSqrt:
      return sqrt(a);
    case MapKind::kExp:
      return exp(a);
    default:
      return log(a);
  }
}

// The functions have a kernel of their own, so that their registers do not slow the arithmetic.
template <typename T, bool kFunction>
struct Apply {
  using In = T;
  using Out = T;
  static constexpr int kInputs = 2;

  __device__ T operator()(T a, T b) const {
    if constexpr (kFunction) {
      return Narrow<T>(Function(kind, Widen(a), Widen(b)));
    } else {
      return Narrow<T>(Arithmetic(kind, Widen(a), Widen(b)));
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
  const bool function = kind == MapKind::kPower || kind == MapKind::kSqrt ||
                        kind == MapKind::kExp || kind == MapKind::kLog;
  return function ? LaunchElementwise(queue, plan, Apply<T, true>{kind})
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
