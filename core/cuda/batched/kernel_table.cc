#include "core/cuda/batched/kernel_table.h"

#include <algorithm>
#include <bit>
#include <span>

namespace linalgd::core::batched {
namespace {

// Above this order a matrix does not fit in the registers of a warp.
constexpr int kSmall = 32;

// The families of kernel_spec.h. Blocked is the tiled LU or Cholesky, or the QR in panels.
enum class Kind { kSmall, kRolled, kShared, kBlocked };

// How to factorize the orders above those of the row before, up to `order`.
struct Rule {
  int order;
  Kind kind = Kind::kSmall;
  int group = 0;                // The threads that share a matrix.
  bool through_shared = false;  // For the orders that are multiples of 4; see SmallLu().
  int registers = 0;            // Of a thread of a tiled kernel.
  int panel = 0;                // With `height`: see PanelQr().
  int height = 0;
};

// Beside each rule: the kernel's ms for min(2^20, 2^26 / n^2) matrices at n = `order` on an H200,
// and after the bar what else that run tried. A choice that is slow to compile was passed over.
// clang-format off
constexpr Rule kLuF32[] = {
    {.order = 5, .group = 1},                           // 0.080 | group 2: 0.092
    {.order = 10, .group = 2},                          // 0.153 | 4: 0.166, 8: 0.208
    {.order = 12, .group = 4, .through_shared = true},  // 0.158 | shuffles: 0.167
    {.order = 24, .group = 8},                          // 0.216 | through shared: 0.216, 16: 0.236
    {.order = 32, .group = 32},                         // 0.218 | 16: 0.239, through shared: 0.219
    {40, Kind::kShared, 16},  // 0.282 | group 32: 0.320, blocked: 0.779
    {96, Kind::kShared, 32},  // 0.485 | group 16: 0.906, blocked: 0.624
    {.order = 512, .kind = Kind::kBlocked, .registers = 64},  // 1.52; at n = 256: 0.965 | 80: 1.10
};
constexpr Rule kLuF64[] = {
    {.order = 5, .group = 1},                            // 0.119 | group 2: 0.126
    {.order = 10, .group = 2},                           // 0.277 | 4: 0.330, 8: 0.349
    {.order = 12, .group = 4, .through_shared = true},   // 0.283 | shuffles: 0.383, 8: 0.339
    {.order = 16, .group = 8, .through_shared = true},   // 0.324 | shuffles: 0.344, 16: 0.340
    {.order = 20, .group = 32},                          // 0.463 | 8: 0.479, shared: 0.466
    {24, Kind::kShared, 8},                              // 0.371 | 16: 0.452, small: 0.433
    {.order = 27, .group = 32},                          // at n = 28: 0.494 | shared: 0.463
    {32, Kind::kShared, 16},                             // 0.384 | small: 0.504
    {96, Kind::kShared, 32},  // 0.966 | blocked: 0.980; at n = 48: 0.454 | 1.01
    {.order = 128, .kind = Kind::kBlocked, .registers = 96},   // 1.04 | 128: 1.10, shared: 2.47
    {.order = 512, .kind = Kind::kBlocked, .registers = 128},  // 2.63
};
constexpr Rule kCholeskyF32[] = {
    {.order = 6, .group = 1},    // 0.077 | group 2: 0.077, 4: 0.085
    {.order = 13, .group = 4},   // 0.145 | 2: 0.147, 8: 0.149
    {.order = 24, .group = 8},   // 0.146 | 4: 0.147, 16: 0.151
    {.order = 32, .group = 16},  // 0.136 | 8: 0.129 but slower at n = 27, 32: 0.194
    {128, Kind::kShared},        // 0.291 | blocked: 0.316; at n = 48: 0.229 | 0.304
    {.order = 512, .kind = Kind::kBlocked, .registers = 64},  // 0.671; at n = 256: 0.450 | 80: 0.536
};
constexpr Rule kCholeskyF64[] = {
    {.order = 5, .group = 1},    // 0.112 | group 2: 0.113, 4: 0.121
    {.order = 8, .group = 4},    // 0.284 | 1: 0.282 (but 0.262 against 0.205 at n = 7)
    {.order = 24, .group = 8},   // 0.230 | 16: 0.315, 32: 0.421
    {.order = 32, .group = 16},  // 0.280 | 32: 0.395
    {128, Kind::kShared},        // 0.408 | blocked: 0.468; at n = 48: 0.262 | 0.515
    {.order = 512, .kind = Kind::kBlocked, .registers = 128},  // 1.01; at n = 256: 0.626
};
constexpr Rule kQrF32[] = {
    {.order = 5, .group = 1},    // 0.086 | group 2: 0.099
    {.order = 12, .group = 2},   // at n = 10: 0.150 | 1: 0.192, 4: 0.148
    {.order = 14, .group = 4},   // 0.168 | 2: 0.175, 8: 0.172
    {.order = 24, .group = 8},   // 0.194 | 16: 0.261, rolled: 0.208
    {.order = 30, .group = 16},  // 0.263 | rolled: 0.292
    // A rolled kernel takes squares, and the panels beside it the other shapes.
    {.order = 48, .kind = Kind::kRolled, .group = 16, .panel = 16, .height = 32},  // 0.377 | 0.698
    {.order = 64, .kind = Kind::kRolled, .group = 32, .panel = 16, .height = 32},  // 0.510 | 0.752
    {.order = 128, .kind = Kind::kBlocked, .panel = 16, .height = 64},  // 1.00 | 16 x 32: 1.13
    {.order = 512, .kind = Kind::kBlocked, .panel = 32, .height = 64},  // 3.05 | 16 x 64: 4.26
};
constexpr Rule kQrF64[] = {
    {.order = 5, .group = 1},    // 0.126 | group 2: 0.141
    {.order = 8, .group = 2},    // at n = 7: 0.233 | 1: 0.258
    {.order = 16, .group = 4},   // at n = 14: 0.336 | 8: 0.355; at n = 10: 0.285 | 2: 0.307
    {.order = 24, .group = 8},   // 0.375 | 16: 0.525, rolled: 0.414
    {.order = 26, .group = 16},  // at n = 25: 0.541
    {32, Kind::kRolled, 16},     // 0.526 | 32: 0.672, small: 0.491 but slow to compile
    // At n = 33: 1.34 | panels: 1.84
    {.order = 36, .kind = Kind::kRolled, .group = 32, .panel = 16, .height = 32},
    {.order = 512, .kind = Kind::kBlocked, .panel = 16, .height = 32},  // 6.33 | 8 x 32: 8.98
};
// No others were tried: a thread holds about as many bytes as in the real kernels above.
constexpr Rule kLuC64[] = {
    {.order = 4, .group = 1}, {.order = 8, .group = 2}, {.order = 12, .group = 4},
    {.order = 16, .group = 8}, {.order = 32, .group = 32},
};
constexpr Rule kLuC128[] = {
    {.order = 3, .group = 1}, {.order = 6, .group = 2}, {.order = 8, .group = 4},
    {.order = 16, .group = 16}, {.order = 32, .group = 32},
};
constexpr Rule kCholeskyC64[] = {
    {.order = 4, .group = 1}, {.order = 8, .group = 4}, {.order = 24, .group = 8},
    {.order = 32, .group = 16},
};
constexpr Rule kCholeskyC128[] = {
    {.order = 3, .group = 1}, {.order = 8, .group = 4}, {.order = 16, .group = 8},
    {.order = 24, .group = 16}, {.order = 32, .group = 32},
};
// clang-format on

struct RuleSet {
  Method method;
  DType dtype;
  std::span<const Rule> rules;
};

constexpr RuleSet kRuleSets[] = {
    {Method::kLu, DType::kF32, kLuF32},
    {Method::kLu, DType::kF64, kLuF64},
    {Method::kCholesky, DType::kF32, kCholeskyF32},
    {Method::kCholesky, DType::kF64, kCholeskyF64},
    {Method::kQr, DType::kF32, kQrF32},
    {Method::kQr, DType::kF64, kQrF64},
    {Method::kLu, DType::kC64, kLuC64},
    {Method::kLu, DType::kC128, kLuC128},
    {Method::kCholesky, DType::kC64, kCholeskyC64},
    {Method::kCholesky, DType::kC128, kCholeskyC128},
};

// Null above the largest order, and for a method or a dtype that has no rules.
const Rule* FindRule(Method method, DType dtype, int64_t order) {
  for (const RuleSet& set : kRuleSets) {
    if (set.method != method || set.dtype != dtype) continue;
    const auto found = std::ranges::lower_bound(set.rules, order, {}, &Rule::order);
    if (found != set.rules.end()) return &*found;
  }
  return nullptr;
}

int PowerOfTwoFrom(int64_t n) { return std::bit_ceil<uint64_t>(n); }

KernelSpec ChooseLu(DType dtype, int n, const Rule& rule) {
  if (rule.kind == Kind::kBlocked) return TiledLu(dtype, n, rule.registers);
  if (rule.kind == Kind::kShared) return SharedLu(dtype, n, rule.group);
  return SmallLu(dtype, n, rule.group, rule.through_shared && n % 4 == 0);
}

KernelSpec ChooseCholesky(DType dtype, int n, const Rule& rule) {
  if (rule.kind == Kind::kBlocked) return TiledCholesky(dtype, n, rule.registers);
  if (rule.kind == Kind::kShared) return SharedCholesky(dtype, n);
  return SmallCholesky(dtype, n, rule.group);
}

// The rules are for squares. A taller matrix needs more threads, or a narrower panel, to fit.
std::optional<KernelSpec> ChooseQr(const Factors& f, const Rule& square) {
  constexpr int kThreadBytes = 576;
  constexpr int kNarrowest = 4;
  constexpr int kMostRows = 4096;
  if (f.rows > kMostRows) return std::nullopt;
  if (square.kind == Kind::kRolled && f.rows == f.columns) {
    return RolledQr(f.dtype, f.rows, square.group);
  }
  if (f.rows <= kSmall && f.rows >= f.columns) {
    int group = square.group;
    while ((f.columns + group - 1) / group * f.rows * f.dtype.size() > kThreadBytes) group *= 2;
    return SmallQr(f.dtype, f.rows, f.columns, group);
  }
  const Rule& rule = *FindRule(f.method, f.dtype, std::clamp<int64_t>(f.rows, kSmall + 1, 512));
  int panel = std::clamp(PowerOfTwoFrom(f.columns), kNarrowest, rule.panel);
  while (panel > kNarrowest && f.rows * panel > 8 * kWarpSize * rule.height) panel /= 2;
  // A block's time grows with its number of panels, and near 13 it matches one call of geqrf.
  if (13 * panel * f.count < f.steps()) return std::nullopt;
  return PanelQr(f.dtype, f.rows, panel, rule.height);
}

std::optional<KernelSpec> ChooseQrSolve(const Factors& f, int64_t rhs) {
  if (!f.column_major || f.rows > 1024) return std::nullopt;
  // The factors are read again for each side, which a few large ones with many sides cannot afford.
  if (rhs > 1024 && f.rows * f.columns > 4096 * f.count) return std::nullopt;
  // f32, 32 x 32: 0.140 ms with eight rows a thread, 0.220 with two; 8 x 8: 0.309 and 0.181.
  const int rows = PowerOfTwoFrom(f.rows);
  const int group = std::clamp(rows / 8, std::clamp(rows / 2, 1, 4), kWarpSize);
  return QrSolve(f.dtype, rhs == 1 || f.rows > 256 ? 1 : 4, f.rows, group);
}

KernelSpec ChooseSmallSolve(const Factors& f, const SolveForm& form, int64_t rhs) {
  const int n = f.columns;
  // Two rows a thread are within about a tenth of the best at every size.
  if (rhs == 1) return SmallSolve(f.dtype, form, n, std::max(PowerOfTwoFrom(n) / 2, 1));
  // A thread per side, unless a warp would then hold more than 16 KiB of factors.
  const int fewest = std::max(PowerOfTwoFrom(n * n * f.dtype.size()) / 512, 4);
  return ColumnSolve(f.dtype, form, n,
                     std::max(PowerOfTwoFrom(std::min<int64_t>(rhs, kWarpSize)), fewest));
}

KernelSpec ChooseLargeSolve(const Factors& f, const SolveForm& form, int64_t rhs) {
  // The wide kernel always works on 32 sides: at n = 128 in f32 it takes 0.35 ms for 16 against
  // 0.54, but 0.40 for 8 against 0.26. Its warps work alone, so it takes many to fill the GPU.
  const bool wide = rhs > 12 && f.count * std::max<int64_t>(rhs, kWarpSize) >= 400 * kWarpSize;
  if (wide && form.system != System::kLuTransposed && rhs * f.columns < (1 << 30)) {
    return WideSolve(f.dtype, form);
  }
  // Fewer registers spill: 0.80 ms with 96 against 0.45 with 128 for 8 sides at n = 128 in f64.
  return TiledSolve(f.dtype, form, rhs == 1 ? 1 : 4, f.columns, f.dtype == DType::kF32 ? 64 : 128);
}

}  // namespace

std::optional<KernelSpec> ChooseFactorKernel(const Factors& factors) {
  const Rule* const rule = FindRule(factors.method, factors.dtype, factors.columns);
  if (rule == nullptr) return std::nullopt;
  switch (factors.method) {
    case Method::kLu:
      return ChooseLu(factors.dtype, factors.columns, *rule);
    case Method::kCholesky:
      return ChooseCholesky(factors.dtype, factors.columns, *rule);
    case Method::kQr:
      return ChooseQr(factors, *rule);
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  return std::nullopt;
}

std::optional<KernelSpec> ChooseSolveKernel(const Factors& factors, bool transpose, int64_t rhs) {
  if (factors.dtype.is_complex()) return std::nullopt;
  if (FindRule(factors.method, factors.dtype, factors.columns) == nullptr) return std::nullopt;
  const auto choose = factors.columns <= kSmall ? ChooseSmallSolve : ChooseLargeSolve;
  switch (factors.method) {
    case Method::kLu:
      return choose(factors,
                    {transpose ? System::kLuTransposed : System::kLu, factors.column_major}, rhs);
    case Method::kCholesky:
      return choose(factors, {System::kCholesky, factors.column_major}, rhs);
    case Method::kQr:
      return transpose ? std::nullopt : ChooseQrSolve(factors, rhs);
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  return std::nullopt;
}

std::optional<KernelSpec> ChooseRcondKernel(const Factors& factors) {
  if (factors.dtype.is_complex()) return std::nullopt;
  // Above this order the factors and the threads' columns do not fit in shared memory.
  if (factors.columns < 1 || factors.columns > 128) return std::nullopt;
  switch (factors.method) {
    case Method::kLu:
      return Rcond(factors.dtype, Product::kLu, factors.columns);
    case Method::kCholesky:
      return Rcond(factors.dtype, Product::kCholesky, factors.columns);
    case Method::kQr:
      return Rcond(factors.dtype, Product::kUpper, factors.columns);
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  return std::nullopt;
}

}  // namespace linalgd::core::batched
