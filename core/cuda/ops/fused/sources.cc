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
  template <int kPack, typename Index>
  static __forceinline__ void Load(Operands<kPack>& x, const FusedInputs& in, const Index* at) {
$3  }
  template <int kPack>
  static __forceinline__ Result Apply(const Operands<kPack>& x, int i, const FusedInputs& in) {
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

KernelSource SourceOf(const char* name, const Expression& expression, const std::string& kernel) {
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
  absl::StrAppend(&steps, "    return v", expression.nodes.size() - 1, ";\n");
  return {.name = name,
          .text = absl::Substitute(kText, inputs, expression.dtype().row().name, members, loads,
                                   steps, kernel, kThreads, name),
          .contracts = false};
}

}  // namespace

int FusedSteps(const Expression& expression, int pack) {
  // Enough for 32 bytes or more, but no more than that for many inputs, which would spill.
  int64_t bytes = 0;
  for (const Node& node : expression.nodes) {
    if (node.kind == Node::kInput) bytes += node.dtype.size();
  }
  return pack > 1 ? 1 : bytes <= 32 ? 4 : 2;
}

KernelSource FusedMapSource(const Expression& expression, int pack, int rank) {
  return SourceOf(
      "linalgd_fused_map", expression,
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
      "linalgd_fused_fold", expression,
      absl::StrCat("FusedFold<F, ", folder, ", element_",
                   ComputingDType(expression.dtype()).row().name, ", element_", out.row().name,
                   ">, ", FusedSteps(expression, 1), ", ", kept_rank, ", ", reduced_rank, ">"));
}

}  // namespace linalgd::core
