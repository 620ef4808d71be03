#include "core/cuda/batched/kernel_spec.h"

#include <algorithm>
#include <bit>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/sync/mutex.h"

namespace linalgd::core::batched {
namespace {

using Family = KernelSpec::Family;
using Arguments = std::array<int, 4>;

constexpr Family kSmallLu = {"factor/small_lu", "SmallLu<$0, $2, bool($3), $4, $1>"};
constexpr Family kSmallCholesky = {"factor/small_cholesky", "SmallCholesky<$0, $2, $3, $1>"};
constexpr Family kSmallQr = {"factor/small_qr", "SmallQr<$0, $2, $3, $4, $1>"};
constexpr Family kRolledQr = {"factor/rolled_qr", "RolledQr<$0, $2, $2, $3>"};
constexpr Family kSmallSolve = {"solve/small_solve",
                                "SmallSolve<$0, System($2), bool($3), $4, $5, $1>"};
constexpr Family kColumnSolve = {"solve/column_solve",
                                 "ColumnSolve<$0, System($2), bool($3), $4, $5, $1>"};
constexpr Family kQrSolve = {"solve/qr_solve", "QrSolve<$0, $2, $3, $4, $1>"};
constexpr Family kSharedLu = {"factor/shared_lu", "SharedLu<$0, $2, bool($3), $4>"};
constexpr Family kSharedCholesky = {"factor/shared_cholesky", "SharedCholesky<$0, $2>"};
constexpr Family kTiledLu = {"factor/tiled_lu", "TiledLu<$0, $1>"};
constexpr Family kTiledCholesky = {"factor/tiled_cholesky", "TiledCholesky<$0, $1>"};
constexpr Family kTiledSolve = {"solve/tiled_solve",
                                "TiledSolve<$0, System($2), bool($3), $4, $1>"};
constexpr Family kWideSolve = {"solve/wide_solve", "WideSolve<$0, System($2), bool($3)>"};
constexpr Family kRcond = {"solve/rcond", "Rcond<$0, $2, Product($3), $4, $1>"};
constexpr Family kPanelQr = {"factor/panel_qr", "PanelQr<$0, $2, $3, $1>"};

constexpr char kEntryPoint[] = R"(
#include "core/cuda/batched/$0.cuh"
using namespace linalgd::core::batched;
using Kernel = $1;
extern "C" __global__ void __launch_bounds__($2, $3) $4(const Kernel::Args args) {
  Kernel::Run(args);
}
)";

int DivideUp(int a, int b) { return (a + b - 1) / b; }

Arguments OfSolve(const SolveForm& form, int third = 0, int fourth = 0) {
  return {static_cast<int>(form.system), form.column_major, third, fourth};
}

// Each matrix keeps `elements` in shared memory.
KernelSpec GroupPerMatrix(const Family& family, DType dtype, Arguments arguments, int elements,
                          int group) {
  // Small blocks come and go one by one, which keeps memory busy while others compute.
  constexpr int64_t kBlockBytes = 16 << 10;
  const int matrices_per_warp = kWarpSize / group;
  const int warps =
      std::clamp<int64_t>(kBlockBytes / (matrices_per_warp * elements * dtype.size()), 1, 4);
  return {.family = &family,
          .element = dtype.kind(),
          .arguments = arguments,
          .warps = warps,
          .matrices_per_block = warps * matrices_per_warp};
}

KernelSpec BlockPerMatrix(const Family& family, DType dtype, Arguments arguments, int warps,
                          int registers) {
  // Each of a multiprocessor's four schedulers has its own registers, and holds whole warps.
  constexpr int kSchedulerRegisters = 16 << 10;
  const int resident_warps = 4 * (kSchedulerRegisters / (registers * kWarpSize));
  return {.family = &family,
          .element = dtype.kind(),
          .arguments = arguments,
          .warps = warps,
          .resident_blocks = std::clamp(resident_warps / warps, 1, 16),
          .strided_input = true};
}

KernelSpec TilePerWarp(const Family& family, DType dtype, Arguments arguments, int n,
                       int registers) {
  KernelSpec spec = BlockPerMatrix(family, dtype, arguments, DivideUp(n, kWarpSize), registers);
  spec.dynamic_shared_bytes = spec.warps * TileBytes(dtype.size());
  return spec;
}

KernelSpec ColumnMajor(KernelSpec spec) {
  spec.column_major_output = true;
  return spec;
}

KernelSpec WithSides(int rhs_per_block, KernelSpec spec) {
  spec.rhs_per_block = rhs_per_block;
  return spec;
}

KernelSource MakeSource(const KernelSpec& spec) {
  const DType dtype = spec.element;
  const std::string real_type = VisitReal(
      dtype.real(), []<typename T>(T) { return std::is_same_v<T, float> ? "float" : "double"; });
  const std::string element_type =
      dtype.is_complex() ? absl::StrCat("Complex<", real_type, ">") : real_type;
  const std::string type =
      absl::Substitute(spec.family->pattern, element_type, spec.warps, spec.arguments[0],
                       spec.arguments[1], spec.arguments[2], spec.arguments[3]);
  // The instance as an identifier, for profilers.
  std::string name;
  for (const char c : type) {
    if (c == '<' || c == ',' || c == '>') name += '_';
    if (absl::ascii_isalnum(c)) name += c;
  }
  absl::StrAppend(&name, spec.resident_blocks);
  std::string text = absl::Substitute(kEntryPoint, spec.family->source, type,
                                      spec.warps * kWarpSize, spec.resident_blocks, name);
  return {std::move(name), std::move(text), spec.dynamic_shared_bytes};
}

}  // namespace

const KernelSource& KernelSpec::Source() const {
  struct Sources {
    Mutex mutex;
    std::map<KernelSpec, KernelSource> by_spec ABSL_GUARDED_BY(mutex);
  };
  static auto* const sources = new Sources();
  const MutexLock lock(sources->mutex);
  auto found = sources->by_spec.find(*this);
  if (found == sources->by_spec.end())
    found = sources->by_spec.emplace(*this, MakeSource(*this)).first;
  return found->second;
}

KernelSpec SmallLu(DType dtype, int n, int group, bool through_shared) {
  return GroupPerMatrix(kSmallLu, dtype, {n, through_shared, group}, n * n, group);
}

KernelSpec SmallCholesky(DType dtype, int n, int group) {
  return GroupPerMatrix(kSmallCholesky, dtype, {n, group}, n * n, group);
}

KernelSpec SmallQr(DType dtype, int rows, int columns, int group) {
  return ColumnMajor(
      GroupPerMatrix(kSmallQr, dtype, {rows, columns, group}, rows * columns, group));
}

KernelSpec RolledQr(DType dtype, int n, int group) {
  return {.family = &kRolledQr,
          .element = dtype.kind(),
          .arguments = {n, group},
          .matrices_per_block = kWarpSize / group,
          .column_major_output = true};
}

KernelSpec SmallSolve(DType dtype, const SolveForm& form, int n, int group) {
  return GroupPerMatrix(kSmallSolve, dtype, OfSolve(form, n, group), n * n, group);
}

KernelSpec ColumnSolve(DType dtype, const SolveForm& form, int n, int group) {
  return WithSides(group,
                   GroupPerMatrix(kColumnSolve, dtype, OfSolve(form, n, group), n * n, group));
}

KernelSpec QrSolve(DType dtype, int rhs_per_block, int rows, int group) {
  const int slots = std::bit_ceil<unsigned>(DivideUp(rows, group));
  return WithSides(rhs_per_block,
                   GroupPerMatrix(kQrSolve, dtype, {rhs_per_block, slots, group}, 1, group));
}

KernelSpec SharedLu(DType dtype, int n, int group) {
  const int padded = 8 * DivideUp(n, 8);
  const int matrices = kWarpSize / group;
  return {.family = &kSharedLu,
          .element = dtype.kind(),
          .arguments = {padded, n * dtype.size() % 16 == 0, group},
          .resident_blocks = 1,
          .dynamic_shared_bytes = matrices * SharedLuBytes(dtype.size(), padded),
          .matrices_per_block = matrices};
}

KernelSpec SharedCholesky(DType dtype, int n) {
  const int padded = 8 * DivideUp(n, 8);
  KernelSpec spec = BlockPerMatrix(kSharedCholesky, dtype, {padded}, 1, /*registers=*/128);
  spec.dynamic_shared_bytes = SharedCholeskyBytes(dtype.size(), padded);
  return ColumnMajor(spec);
}

KernelSpec TiledLu(DType dtype, int n, int registers) {
  return TilePerWarp(kTiledLu, dtype, {}, n, registers);
}

KernelSpec TiledCholesky(DType dtype, int n, int registers) {
  return ColumnMajor(TilePerWarp(kTiledCholesky, dtype, {}, n, registers));
}

KernelSpec TiledSolve(DType dtype, const SolveForm& form, int rhs_per_block, int n, int registers) {
  return WithSides(rhs_per_block,
                   TilePerWarp(kTiledSolve, dtype, OfSolve(form, rhs_per_block), n, registers));
}

KernelSpec WideSolve(DType dtype, const SolveForm& form) {
  return {.family = &kWideSolve,
          .element = dtype.kind(),
          .arguments = OfSolve(form),
          .resident_blocks = dtype == DType::kF32 ? 20 : 12,  // As many as their tiles allow.
          .dynamic_shared_bytes = 2 * TileBytes(dtype.size()),
          .rhs_per_block = kWarpSize};
}

KernelSpec Rcond(DType dtype, Product product, int n) {
  const int padded = n <= 4 ? 4 : 8 * DivideUp(n, 8);
  const int group = std::min<int>(std::bit_ceil<unsigned>(padded), 64);
  const int warps = group == kWarpSize ? 1 : 2;
  const int matrices = warps * kWarpSize / group;
  return {.family = &kRcond,
          .element = dtype.kind(),
          .arguments = {padded, static_cast<int>(product), group},
          .warps = warps,
          .dynamic_shared_bytes = matrices * 16 * RcondPacks(dtype.size(), padded, group),
          .matrices_per_block = matrices};
}

KernelSpec PanelQr(DType dtype, int rows, int panel, int height) {
  const int slices = kWarpSize / panel;
  const int warps = DivideUp(rows, slices * height);
  const int needed_height = 4 * DivideUp(rows, 4 * slices * warps);
  const int registers = dtype == DType::kF32 ? needed_height + 48 : 2 * needed_height + 64;
  return ColumnMajor(BlockPerMatrix(kPanelQr, dtype, {panel, needed_height}, warps, registers));
}

}  // namespace linalgd::core::batched
