// The CPU primitives that treat each element by itself. They are plain loops: OpenBLAS's scal, for
// one, turns 0 * NaN into 0.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/functional/function_ref.h"
#include "core/array/loop_nest.h"
#include "core/cpu/cpu_primitives.h"
#include "core/ops/function_table.h"

namespace linalgd::core {
namespace {

// The innermost loop of a nest: its first elements, their steps in elements, and its length.
struct Run {
  std::byte* out;
  const std::byte* a;
  const std::byte* b;
  int64_t out_step;
  int64_t a_step;
  int64_t b_step;
  int64_t count;
};

// Not a template, so that each combination of types adds only its inner loop to the binary.
void ForEach(const MutableView& out, const View& a, const View& b,
             absl::FunctionRef<void(const Run&)> body) {
  const LoopNest nest = PlanLoops({&out.layout, &a.layout, &b.layout});
  const int inner = nest.rank - 1;
  ForEachRun(nest, [&](const auto& at) {
    body({out.base + at[0] * out.dtype.size(), a.base + at[1] * a.dtype.size(),
          b.base + at[2] * b.dtype.size(), nest.strides[0][inner], nest.strides[1][inner],
          nest.strides[2][inner], nest.extents[inner]});
  });
}

// out = function(a, b), element by element.
template <typename Out, typename In, typename Function>
void Transform(const MutableView& out, const View& a, const View& b, Function function) {
  ForEach(out, a, b, [&](const Run& run) {
    auto* result = reinterpret_cast<Out*>(run.out);
    const auto* first = reinterpret_cast<const In*>(run.a);
    const auto* second = reinterpret_cast<const In*>(run.b);
    for (int64_t i = 0; i < run.count; ++i) {
      result[i * run.out_step] = function(first[i * run.a_step], second[i * run.b_step]);
    }
  });
}

template <typename To, typename From>
To Cast(From value) {
  if constexpr (std::is_class_v<From>) {
    return Cast<To>(static_cast<double>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): i8 is a number.
  }
}

// The type in which arithmetic on T is done.
template <typename T>
using Arithmetic = std::conditional_t<std::is_same_v<T, double>, double, float>;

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
  ForEach(destination, source, source, [&](const Run& run) {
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
    const auto scale = static_cast<Arithmetic<T>>(alpha);
    Transform<T, T>(x, x, x,
                    [=](T value, T) { return Cast<T>(scale * Cast<Arithmetic<T>>(value)); });
  });
  return absl::OkStatus();
}

absl::Status CpuElementwise::Copy(const View& source, const MutableView& destination) {
  if (source.dtype == destination.dtype) {
    Move(source, destination);
    return absl::OkStatus();
  }
  VisitNumber(source.dtype, [&]<typename From>(From) {
    VisitNumber(destination.dtype, [&]<typename To>(To) {
      Transform<To, From>(destination, source, source,
                          [](From value, From) { return Cast<To>(value); });
    });
  });
  return absl::OkStatus();
}

absl::Status CpuElementwise::Map(MapKind kind, const View& a, const View& b,
                                 const MutableView& out) {
  VisitFloat(out.dtype, [&]<typename T>(T) {
    VisitFunction(kind, [&]<typename Function>(Function) {
      Transform<T, T>(out, a, b, [](T first, T second) {
        return Cast<T>(Function::Apply(Cast<Arithmetic<T>>(first), Cast<Arithmetic<T>>(second)));
      });
    });
  });
  return absl::OkStatus();
}

}  // namespace linalgd::core
