// Includes nothing, since NVRTC compiles it too, on machines that have no system headers.
#pragma once

namespace linalgd {

// An elementwise function; see kFunctions in op_kinds.h. Minimum and maximum pass NaN on.
enum class MapKind {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
  kPower,
  kNegate,
  kAbs,
  kSqrt,
  kExp,
  kLog,
};

}  // namespace linalgd
