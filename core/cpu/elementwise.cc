// Fill, scal and copy on the CPU. They are plain loops: OpenBLAS's scal, for
// one, turns 0 * NaN into 0.

#include <algorithm>
#include <cstring>

#include "absl/functional/function_ref.h"
#include "core/array/loop_nest.h"
#include "core/cpu/cast.h"
#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {
namespace {

// The innermost loop of a nest: its first elements, their steps in elements, and its length.
struct Run {
  std::byte* out;
  const std::byte* a;
  int64_t out_step;
  int64_t a_step;
  int64_t count;
};

// Not a template, so that each type adds only its inner loop to the binary.
void ForEach(const MutableView& out, const View& a, absl::FunctionRef<void(const Run&)> body) {
  const LoopNest nest = PlanLoops({&out.layout, &a.layout});
  const int inner = nest.rank - 1;
  ForEachRun(nest, [&](const auto& at) {
    body({out.base + at[0] * out.dtype.size(), a.base + at[1] * a.dtype.size(),
          nest.strides[0][inner], nest.strides[1][inner], nest.extents[inner]});
  });
}

// Copies the elements of `run.a` as they are.
template <typename Size>
void MoveRun(const Run& run, Size size) {
  if (run.out_step == 1 && run.a_step == 1) {
    std::memcpy(run.out, run.a, run.count * size);
    return;
  }
  for (int64_t i = 0; i < run.count; ++i) {
    std::memcpy(run.out + i * run.out_step * size, run.a + i * run.a_step * size, size);
  }
}

void Move(const View& source, const MutableView& destination) {
  const int64_t size = source.dtype.size();
  ForEach(destination, source, [&](const Run& run) {
    switch (size) {
      case 1:
        return MoveRun(run, std::integral_constant<int64_t, 1>{});
      case 2:
        return MoveRun(run, std::integral_constant<int64_t, 2>{});
      case 4:
        return MoveRun(run, std::integral_constant<int64_t, 4>{});
      case 8:
        return MoveRun(run, std::integral_constant<int64_t, 8>{});
      default:
        return MoveRun(run, size);
    }
  });
}

}  // namespace

absl::Status CpuElementwise::Fill(const MutableView& x, const std::byte* element) {
  const int64_t size = x.dtype.size();
  if (x.layout.IsContiguous() && std::count(element, element + size, *element) == size) {
    std::fill_n(x.data(), x.layout.count() * size, *element);
  } else {
    Move({element, x.dtype, {0, x.shape(), Shape(x.layout.rank(), 0)}}, x);
  }
  return absl::OkStatus();
}

absl::Status CpuElementwise::Scal(const MutableView& x, double alpha) {
  VisitFloat(x.dtype, [&]<typename T>(T) {
    const auto scale = static_cast<Computing<T>>(alpha);
    ForEach(x, x, [&](const Run& run) {
      for (int64_t i = 0; i < run.count; ++i) {
        T& value = reinterpret_cast<T*>(run.out)[i * run.out_step];
        value = Cast<T>(scale * Cast<Computing<T>>(value));
      }
    });
  });
  return absl::OkStatus();
}

absl::Status CpuElementwise::Copy(const View& source, const MutableView& destination) {
  if (source.dtype == destination.dtype) {
    Move(source, destination);
    return absl::OkStatus();
  }
  const CastLoop cast = CastLoopFor(source.dtype, destination.dtype);
  ForEach(destination, source,
          [&](const Run& run) { cast({run.a, run.a_step}, {run.out, run.out_step}, run.count); });
  return absl::OkStatus();
}

}  // namespace linalgd::core
