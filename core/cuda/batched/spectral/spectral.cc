#include "core/cuda/batched/spectral/spectral.h"

#include <algorithm>
#include <span>

#include "core/cuda/batched/spectral/args.h"
#include "core/cuda/jit/jit.h"
#include "core/cuda/runtime/indexer.h"
#include "core/ops/elementwise.h"

namespace linalgd::core::batched {
namespace {

using Family = KernelSpec::Family;
using kernels::CeilDiv;

constexpr Family kFused = {"spectral/fused", "FusedSpectral<$0, $2, bool($3), bool($4), $5, $1>"};
constexpr Family kReduce = {"spectral/staged", "StagedReduce<$0, $2, bool($3), bool($4), $1>"};
constexpr Family kSweep = {"spectral/staged", "StagedSweep<$0, $2, bool($3), bool($4), $5>"};
constexpr Family kRotate = {"spectral/staged", "StagedRotate<$0, $2, bool($3), bool($4)>"};
constexpr Family kMerge = {"spectral/merge", "StagedMerge<$0, $2, bool($4), $5, $1>"};
constexpr Family kJacobi = {"spectral/jacobi", "JacobiSvd<$0, $2, $5>"};

// The iteration that is parallel within a matrix: merges for eigh, and Jacobi's for an SVD with
// vectors. Merges win until the serial iteration has enough matrices to fill the GPU. On an H100
// Jacobi's takes 0.6 to 0.9 of the serial one's time from order 8 on, and longer below order 7.
struct Parallel {
  int group = 0;  // The threads that share an eigenvalue, or a matrix of the SVD.
  int64_t most_matrices = INT64_MAX;
};

// For the orders above those of the row before, up to `order`.
struct Rule {
  int order;
  int group = 0;  // The threads that share a matrix in the fused kernel. 0 means the stages.
  int warps = 0;  // In its block.
  Parallel parallel = {};
};

// Beside each rule: the serial iteration's ms for min(2^20, 2^24 / n^2) matrices at n = `order` on
// an H200, and after the bar what else that run tried, as group x warps.
// clang-format off
constexpr Rule kEighF32[] = {
    {8, 1, 1},               // 0.219 | 2 x 2: 0.231
    {16, 4, 2, {4, 1024}},   // 0.469 | 8 x 4: 0.501
    {32, 8, 1, {4, 1024}},   // 0.977 | 16 x 4: 0.995, stages: 1.26
    {48, 16, 2, {4, 1024}},  // 1.49 | stages: 1.80
    {128, 0, 0, {4, 512}},   // 3.64; at n = 64: 1.82 | 32 x 1: 2.12
};
constexpr Rule kEighF64[] = {
    {8, 1, 1},              // 0.409 | 2 x 2: 0.422
    {16, 4, 2, {4, 1024}},  // 0.907 | 8 x 4: 0.917
    {24, 8, 2, {4, 1024}},  // 1.39 | 16 x 4: 1.68
    {128, 0, 0, {4, 512}},  // 7.66; at n = 32: 1.86 | 16 x 2: 2.15
};
constexpr Rule kSvdF32[] = {
    {6, 1, 1},
    {8, 1, 1, {4}},     // 0.359 | 4 x 4: 0.425
    {16, 8, 4, {8}},    // 0.914 | 4 x 1: 0.980
    {20, 16, 4, {16}},
    {32, 16, 4, {32}},  // 1.93 | 32 x 4: 2.04, stages: 2.75
    {128},              // 6.26; at n = 48: 3.49 | 32 x 2: 3.43
};
constexpr Rule kSvdF64[] = {
    {6, 1, 1},
    {8, 1, 1, {4}},    // 0.867 | 4 x 4: 0.954
    {16, 8, 2, {8}},   // 2.17 | 4 x 1: 2.32
    {20, 8, 1, {16}},
    {24, 8, 1, {32}},  // 3.66 | 16 x 4: 4.10
    {32, 0, 0, {32}},  // 3.98 | 32 x 2: 5.29
    {128},             // 13.0
};
// clang-format on

struct RuleSet {
  Method method;
  DType dtype;
  std::span<const Rule> rules;
};

constexpr RuleSet kRuleSets[] = {
    {Method::kEigh, DType::kF32, kEighF32},
    {Method::kEigh, DType::kF64, kEighF64},
    {Method::kSvd, DType::kF32, kSvdF32},
    {Method::kSvd, DType::kF64, kSvdF64},
};

// The stages' workspace is the input's size, or this if that is more.
constexpr int64_t kLeastWorkBytes = 64 << 20;

SpectralForm FormOf(const Factors& f) {
  return {static_cast<int>(f.rows), f.method == Method::kSvd, !f.values_only};
}

std::vector<KernelSpec> KernelsOf(const Rule& rule, const Factors& f) {
  const SpectralForm form = FormOf(f);
  const auto spec = [&](const Family& family, int last_argument, int warps, int elements,
                        int matrices) {
    return KernelSpec{.family = &family,
                      .element = f.dtype.kind(),
                      .arguments = {form.n, form.svd, form.vectors, last_argument},
                      .warps = warps,
                      .resident_blocks = 1,
                      .dynamic_shared_bytes = elements * static_cast<int>(f.dtype.size()),
                      .matrices_per_block = matrices};
  };
  const KernelSpec reduce =
      spec(kReduce, 0, static_cast<int>(CeilDiv(form.n, kWarpSize)), form.ReduceElements(), 1);
  if (const int group = rule.parallel.group; group > 0 && f.count <= rule.parallel.most_matrices) {
    if (!form.svd) {
      const int warps = static_cast<int>(CeilDiv(form.n * group, kWarpSize));
      return {reduce, spec(kMerge, group, warps, form.n * form.MergePitch(group), 1)};
    }
    if (form.vectors) {
      const int matrices = kWarpSize / group;
      KernelSpec jacobi = spec(kJacobi, group, 1, matrices * form.JacobiPitch(group), matrices);
      jacobi.resident_blocks = f.dtype.size() == 4 ? 16 : 8;  // Leaves registers for the columns.
      return {jacobi};
    }
  }
  if (rule.group > 0) {
    const int matrices = rule.warps * kWarpSize / rule.group;
    KernelSpec fused =
        spec(kFused, rule.group, rule.warps, form.FusedElements(rule.group, matrices), matrices);
    // As many blocks as Hopper's shared memory holds, unless a thread would have few registers.
    const int most_warps = f.dtype.size() == 4 ? 48 : 32;
    fused.resident_blocks = std::clamp((220 << 10) / (fused.dynamic_shared_bytes + 1024), 1,
                                       std::min(most_warps / rule.warps, 16));
    return {fused};
  }
  // Lanes that sweep side by side wait for the longest of their blocks.
  const int lanes = form.n <= 32 ? 32 : form.n <= 64 ? 8 : 4;
  return {reduce, spec(kSweep, lanes, 1, 0, lanes),
          spec(kRotate, 0, 1, form.vectors ? form.n * kWarpSize : 0, 1)};
}

absl::Status RunStages(CudaStream& stream, const std::vector<KernelSpec>& specs, const Factors& f,
                       SpectralArgs args) {
  const SpectralForm form = FormOf(f);
  const int n = form.n;
  const bool merges = specs[1].family == &kMerge;
  // A round may leave the room of one sweep unused.
  args.capacity = merges ? 0 : form.MostRotations() + n;
  if (form.vectors) {
    const int64_t room = std::max<int64_t>(kLeastWorkBytes / f.dtype.size() / f.count, n * n);
    args.capacity = static_cast<int>(
        std::min<int64_t>(args.capacity, (room - form.WorkElements(0)) / (2 * form.bases())));
  }
  LINALGD_ASSIGN_OR_RETURN(
      const Memory work,
      stream.Allocate(f.count * form.WorkElements(args.capacity) * f.dtype.size()));
  args.work = work.data();

  Jit& jit = *stream.gpu().jit;
  const int64_t strips = form.vectors ? form.bases() * CeilDiv(n, kWarpSize) : 1;
  LINALGD_RETURN_IF_ERROR(
      jit.Launch(specs[0].Source(), f.count, specs[0].warps * kWarpSize, &args, stream.queue()));
  if (merges) {
    return jit.Launch(specs[1].Source(), f.count * strips, specs[1].warps * kWarpSize, &args,
                      stream.queue());
  }
  const KernelSource& sweep = specs[1].Source();
  const KernelSource& rotate = specs[2].Source();
  // The host cannot know how many rounds it takes. Those that find nothing to do end at once.
  for (int64_t rounds = CeilDiv(form.MostRotations(), args.capacity - n); rounds > 0; --rounds) {
    args.last_round = rounds == 1;
    LINALGD_RETURN_IF_ERROR(jit.Launch(sweep, CeilDiv(f.count, specs[1].matrices_per_block),
                                       kWarpSize, &args, stream.queue()));
    LINALGD_RETURN_IF_ERROR(jit.Launch(rotate, f.count * strips, kWarpSize, &args, stream.queue()));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<KernelSpec> ChooseSpectralKernels(const Factors& factors) {
  for (const RuleSet& set : kRuleSets) {
    if (set.method != factors.method || set.dtype != factors.dtype) continue;
    const auto rule = std::ranges::lower_bound(set.rules, factors.rows, {}, &Rule::order);
    if (rule != set.rules.end()) return KernelsOf(*rule, factors);
  }
  return {};
}

absl::StatusOr<bool> Decompose(CudaStream& stream, const View& a, const Factors& factors) {
  const std::vector<KernelSpec> specs = ChooseSpectralKernels(factors);
  Jit& jit = *stream.gpu().jit;
  const auto fits = [&](const KernelSpec& spec) { return jit.CanRun(spec.dynamic_shared_bytes); };
  if (specs.empty() || !std::ranges::all_of(specs, fits)) return false;

  // A block reads its matrices before it writes their vectors, so a copy may lie in their place.
  Memory held;
  const std::byte* input = a.data();
  if (!a.layout.IsContiguous()) {
    if (factors.values_only) {
      LINALGD_ASSIGN_OR_RETURN(held, stream.Allocate(ByteCount(a.dtype, a.shape())));
    }
    const MutableView copy = {(factors.values_only ? held : factors.right).data(), a.dtype,
                              Layout::Contiguous(a.shape())};
    LINALGD_RETURN_IF_ERROR(stream.elementwise().Copy(a, copy));
    input = copy.data();
  }
  SpectralArgs args = {.a = input,
                       .values = factors.values.data(),
                       .u = factors.left.data(),
                       .v = factors.right.data(),
                       .info = factors.info.as<int>(),
                       .count = factors.count};
  LINALGD_RETURN_IF_ERROR(specs.size() > 1
                              ? RunStages(stream, specs, factors, args)
                              : jit.Launch(specs[0].Source(),
                                           CeilDiv(factors.count, specs[0].matrices_per_block),
                                           specs[0].warps * kWarpSize, &args, stream.queue()));
  return true;
}

}  // namespace linalgd::core::batched
