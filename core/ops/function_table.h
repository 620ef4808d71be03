// Joins the rows of kFunctions to their functors, so a row without one does not compile.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <iterator>

#include "core/array/op_kinds.h"
#include "core/ops/functions.h"

namespace linalgd::core {

inline constexpr size_t kFunctionCount = std::size(kFunctions);

template <size_t kRow>
struct FunctionAt : functions::Padded<kFunctions[kRow].kind, kFunctions[kRow].arity> {
  static constexpr MapKind kKind = kFunctions[kRow].kind;
  static constexpr bool kIsLong = functions::Function<kKind>::kIsLong;
};

// Calls `visit(FunctionAt<row>{})` for the row of `kind`.
template <size_t kRow = 0, typename Visitor>
auto VisitFunction(MapKind kind, const Visitor& visit) -> decltype(visit(FunctionAt<0>{})) {
  if constexpr (kRow == kFunctionCount) {
    std::abort();
  } else {
    return kind == FunctionAt<kRow>::kKind ? visit(FunctionAt<kRow>{})
                                           : VisitFunction<kRow + 1>(kind, visit);
  }
}

}  // namespace linalgd::core
