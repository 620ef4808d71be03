#pragma once

#include <cstdlib>

#include "core/ops/philox.h"
#include "core/ops/random.h"

namespace linalgd::core {

// Calls `visit(source)` with the source of philox.h that serves `draw` in `dtype`.
template <typename Visitor>
auto VisitSource(const RandomDraw& draw, DType dtype, const Visitor& visit) {
  const auto [low, span] = draw.range;
  switch (draw.distribution) {
    case Distribution::kUniform:
      return VisitReal(dtype, [&]<typename T>(T) { return visit(functions::UniformSource<T>{}); });
    case Distribution::kNormal:
      return VisitReal(dtype, [&]<typename T>(T) { return visit(functions::NormalSource<T>{}); });
    case Distribution::kIntegers:
      if (dtype.size() == 1) return visit(functions::IntegerSource<uint8_t>{low, span});
      if (dtype.size() == 2) return visit(functions::IntegerSource<uint16_t>{low, span});
      if (dtype.size() == 4) return visit(functions::IntegerSource<uint32_t>{low, span});
      if (dtype.size() == 8) return visit(functions::IntegerSource<uint64_t>{low, span});
  }
  std::abort();
}

}  // namespace linalgd::core
