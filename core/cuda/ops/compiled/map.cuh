// Any elementwise function of inputs of any dtypes. A thread owns a pack, or a few elements a block
// apart, and loads them all before it stores any. Bound by memory.
#pragma once

#include "core/cuda/ops/compiled/element.cuh"
#include "core/cuda/ops/plans.h"
#include "core/cuda/runtime/indexer.cuh"
#include "core/ops/functions.h"

namespace linalgd::core::kernels {

using functions::Function;

struct Identity {
  template <typename T>
  static __forceinline__ T Apply(T x) {
    return x;
  }
};

// Input kIndex of the plan. Its elements are cast to Taken, and computed with as Computing.
template <int kIndex, typename Element, typename Taken, typename Computing>
struct Input {
  template <int kPack>
  struct Loaded {
    template <typename At>
    __forceinline__ void Load(const ElementwisePlan& plan, const At& at) {
      const std::byte* const address = plan.in[kIndex] + at.of[kIndex + 1];
      if (kPack > 1 && plan.repeats[kIndex]) {
        for (Element& x : pack.at) x = *reinterpret_cast<const Element*>(address);
      } else {
        pack = *reinterpret_cast<const Pack<Element, kPack>*>(address);
      }
    }
    __forceinline__ Computing Get(int i) const { return Cast<Computing>(Cast<Taken>(pack.at[i])); }

    Pack<Element, kPack> pack;
  };
};

template <typename F, int kThreads, int kPack, int kSteps, typename Out, typename... Inputs>
struct Map {
  using Args = ElementwisePlan;

  struct Step : Inputs::template Loaded<kPack>... {
    std::byte* out;
  };

  static __forceinline__ void Run(const Args& plan) {
    const int64_t first = FirstIndex(kSteps);
    Step steps[kSteps];
#pragma unroll
    for (int s = 0; s < kSteps; ++s) {
      if (first + s * kThreads >= plan.count) break;
      const auto at = Locate<sizeof...(Inputs) + 1>(plan.indexer, first + s * kThreads);
      steps[s].out = plan.out + at.of[0];
      (Part<Inputs>(steps[s]).Load(plan, at), ...);
    }
#pragma unroll
    for (int s = 0; s < kSteps; ++s) {
      if (first + s * kThreads >= plan.count) break;
      Pack<Out, kPack> result;
#pragma unroll
      for (int i = 0; i < kPack; ++i)
        result.at[i] = Cast<Out>(F::Apply(Part<Inputs>(steps[s]).Get(i)...));
      *reinterpret_cast<Pack<Out, kPack>*>(steps[s].out) = result;
    }
  }

  template <typename One>
  static __forceinline__ typename One::template Loaded<kPack>& Part(Step& step) {
    return step;
  }
};

}  // namespace linalgd::core::kernels
