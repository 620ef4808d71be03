// Products of many small matrices. A block owns a run of them, which it brings to shared memory in
// packs. A team of threads owns one product, and a thread a patch of it, whose terms it adds in
// order. The results leave through shared memory too. Bound by memory: every element is read once
// and written once, and a dozen blocks on a multiprocessor hide each other's waits.
#pragma once

#include "core/cuda/batched/product/stage.cuh"

namespace linalgd::core::batched {

template <typename T, SmallProductPlan kPlan>
class SmallProduct {
 public:
  static __forceinline__ void Run(const ProductArgs& args) {
    constexpr SmallProductPlan plan = kPlan;
    const long long first = static_cast<long long>(blockIdx.x) * plan.matrices;
    T* const shared = DynamicShared<T>();
    const Operand a(plan, plan.a, shared);
    const Operand b(plan, plan.b, shared + a.stage.room());
    a.Load(plan.threads(), args.a, first, args.count);
    b.Load(plan.threads(), args.b, first, args.count);
    AwaitCopies();
    __syncthreads();

    const int matrix = threadIdx.x / plan.team();
    const bool has_matrix = matrix < plan.matrices;
    Patch<T> patch(plan.a.split, plan.b.split, threadIdx.x % plan.team());
    if (has_matrix) {
#pragma unroll 4
      for (int k = 0; k < plan.depth; ++k) {
        patch.Add(a.Terms(matrix, k), a.spacing(), b.Terms(matrix, k), b.spacing());
      }
    }
    __syncthreads();

    constexpr StageLayout c = plan.result();
    if (has_matrix) patch.Write(shared + matrix * c.stride(), c.pitch());
    __syncthreads();
    constexpr int size = c.lines * c.length;
    StoreStage(c, plan.threads(), shared, (args.count - first) * size,
               static_cast<T*>(args.c) + first * size);
  }

 private:
  struct Operand {
    __forceinline__ Operand(SmallProductPlan plan, SmallOperand form, T* shared)
        : form(form), stage(plan.StageOf(form)), shared(shared) {}

    __forceinline__ void Load(int threads, const void* batch, long long first,
                              long long count) const {
      const T* const source = static_cast<const T*>(batch);
      const int size = stage.lines * stage.length;
      if (form.broadcast) {
        // Unlike packs, single elements stay in the L1 cache for the next block.
        LoadElements(stage, threads, source, size, shared);
      } else {
        LoadStage(stage, threads, source + first * size, (count - first) * size, shared);
      }
    }

    // Term k of the first sum. Those of the others follow, spacing() apart.
    __forceinline__ const T* Terms(int matrix, int k) const {
      return shared + (form.broadcast ? 0 : matrix * stage.stride()) +
             (form.along_depth ? k : k * stage.pitch());
    }
    __forceinline__ int spacing() const { return form.along_depth ? stage.pitch() : 1; }

    SmallOperand form;
    StageLayout stage;
    T* shared;
  };
};

}  // namespace linalgd::core::batched
