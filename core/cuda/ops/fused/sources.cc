#include "core/cuda/ops/fused/sources.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/cuda/ops/compiled/fused_args.cuh"
#include "core/ops/computing_type.h"

namespace linalgd::core {
namespace {

using Node = Expression::Node;

constexpr int kThreads = kernels::FusedMapArgs::kThreads;
static_assert(kThreads == kernels::ReducePass::kThreads);

constexpr char kText[] = R"(
#include "core/cuda/ops/compiled/fused.cuh"
using namespace linalgd;
using namespace linalgd::core::kernels;
struct F {
  static constexpr int kInputs = $0;
  using Result = element_$1;
  template <int kPack>
  struct Operands {
$2  };
  template <int kPack>
  struct Extras {
$8  };
  template <int kPack, typename Index>
  static __forceinline__ void Store(const Extras<kPack>& y, const FusedMapArgs& args, Index at) {
$9  }
  template <int kPack, typename Index>
  static __forceinline__ void Load(Operands<kPack>& x, const FusedInputs& in, const Index* at) {
$3  }
  template <int kPack>
  static __forceinline__ Result Apply(const Operands<kPack>& x, int i, const FusedInputs& in,
                                      Extras<kPack>& y) {
$4  }
};
using Kernel = $5;
extern "C" __global__ void __launch_bounds__($6) $7(const __grid_constant__ Kernel::Args args) {
  Kernel::Run(args);
}
)";

// The value of a node, from those before it. A function's casts are those of map.cuh.
void AppendValue(const Expression& expression, const Node& node, std::string& text) {
  const char* const dtype = node.dtype.row().name;
  const int first = node.operands[0];
  switch (node.kind) {
    case Node::kInput:
      return absl::StrAppend(&text, "x.x", first, ".at[i]");
    case Node::kConstant:
      return absl::StrAppend(&text, "ConstantOf<element_", dtype, ">(in, ", first, ")");
    case Node::kCast:
      return absl::StrAppend(&text, "Cast<element_", dtype, ">(v", first, ")");
    case Node::kFunction:
      absl::StrAppend(&text, "Cast<element_", dtype, ">(Function<MapKind(",
                      static_cast<int>(node.function), ")>::Apply(");
      for (int i = 0; i < node.arity(); ++i) {
        const DType computing = ComputingDType(expression.nodes[node.operands[i]].dtype);
        absl::StrAppend(&text, i > 0 ? ", " : "", "Cast<element_", computing.row().name, ">(v",
                        node.operands[i], ")");
      }
      text += "))";
  }
}

// Of one element of each input.
int64_t InputBytes(const Expression& expression) {
  int64_t bytes = 0;
  for (const Node& node : expression.nodes) {
    if (node.kind == Node::kInput) bytes += node.dtype.size();
  }
  return bytes;
}

KernelSource SourceOf(const char* name, const Expression& expression, int pack,
                      const std::string& kernel) {
  // Four blocks fit on a multiprocessor, unless the loads in flight would spill.
  const bool is_light = InputBytes(expression) * pack * FusedSteps(expression, pack) <= 128;
  const std::string bounds = absl::StrCat(kThreads, is_light ? ", 4" : "");
  int inputs = 0;
  std::string members;
  std::string loads;
  std::string steps;
  for (size_t place = 0; place < expression.nodes.size(); ++place) {
    const Node& node = expression.nodes[place];
    if (node.kind == Node::kInput) {
      const int i = node.operands[0];
      ++inputs;
      absl::StrAppend(&members, "    Pack<element_", node.dtype.row().name, ", kPack> x", i, ";\n");
      absl::StrAppend(&loads, "    Fetch(x.x", i, ", in, ", i, ", at[", i, "]);\n");
    }
    absl::StrAppend(&steps, "    const auto v", place, " = ");
    AppendValue(expression, node, steps);
    steps += ";\n";
  }
  std::string extras;
  std::string stores;
  for (size_t k = 0; k < expression.extras.size(); ++k) {
    const int place = expression.extras[k];
    absl::StrAppend(&extras, "    Pack<element_", expression.nodes[place].dtype.row().name,
                    ", kPack> y", k, ";\n");
    absl::StrAppend(&steps, "    y.y", k, ".at[i] = v", place, ";\n");
    absl::StrAppend(&stores, "    Put(y.y", k, ", args.extras[", k, "], at);\n");
  }
  absl::StrAppend(&steps, "    return v", expression.nodes.size() - 1, ";\n");
  return {.name = name,
          .text = absl::Substitute(kText, inputs, expression.dtype().row().name, members, loads,
                                   steps, kernel, bounds, name, extras, stores),
          .contracts = false,
          .follows = true};
}

}  // namespace

int FusedSteps(const Expression& expression, int pack) {
  // Enough for 32 bytes or more, but no more than that for many inputs, which would spill.
  return pack > 1 ? 1 : InputBytes(expression) <= 32 ? 4 : 2;
}

KernelSource FusedMapSource(const Expression& expression, int pack, int rank) {
  return SourceOf(
      "linalgd_fused_map", expression, pack,
      absl::StrCat("FusedMap<F, ", pack, ", ", FusedSteps(expression, pack), ", ", rank, ">"));
}

bool IsFloatSum(ReduceKind kind, DType dtype) {
  return dtype.is_float() &&
         (kind == ReduceKind::kSum || kind == ReduceKind::kMean || kind == ReduceKind::kNorm);
}

KernelSource FusedFoldSource(ReduceKind kind, const Expression& expression, DType out,
                             int kept_rank, int reduced_rank) {
  const std::string folder =
      IsFloatSum(kind, expression.dtype())
          ? absl::StrCat("FloatFolder<", kind == ReduceKind::kNorm ? "Norm" : "Sum", ", ",
                         kind == ReduceKind::kMean ? "true" : "false")
          : absl::StrCat("PlainFolder<ReduceKind(", static_cast<int>(kind), ")");
  return SourceOf(
      "linalgd_fused_fold", expression, 1,
      absl::StrCat("FusedFold<F, ", folder, ", element_",
                   ComputingDType(expression.dtype()).row().name, ", element_", out.row().name,
                   ">, ", FusedSteps(expression, 1), ", ", kept_rank, ", ", reduced_rank, ">"));
}

}  // namespace linalgd::core
