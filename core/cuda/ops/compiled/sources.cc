#include "core/cuda/ops/compiled/sources.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/cuda/ops/plans.h"
#include "core/ops/computing_type.h"

namespace linalgd::core {
namespace {

constexpr int kThreads = 256;
static_assert(kThreads == kernels::ReducePass::kThreads && kThreads == kernels::Tiles::kThreads);

constexpr char kEntryPoint[] = R"(
#include "core/cuda/ops/compiled/$0.cuh"
using namespace linalgd;
using namespace linalgd::core::kernels;
using Kernel = $1;
extern "C" __global__ void __launch_bounds__($2) $3(const __grid_constant__ Kernel::Args args) {
  Kernel::Run(args);
}
)";

// The types of element.cuh have the names of the table. No step is contracted into another, so that
// each rounds as it does on the CPU.
KernelSource SourceOf(const char* file, const char* name, const std::string& type,
                      int least_blocks = 0) {
  std::string entry = absl::StrCat("linalgd_", name);
  const std::string bounds =
      least_blocks > 0 ? absl::StrCat(kThreads, ", ", least_blocks) : absl::StrCat(kThreads);
  std::string text = absl::Substitute(kEntryPoint, file, type, bounds, entry);
  return {.name = std::move(entry), .text = std::move(text), .contracts = false};
}

std::string Element(DType dtype) { return absl::StrCat("element_", dtype.row().name); }

std::string Reduction(ReduceKind kind, DType in, DType out) {
  return absl::StrCat("ReduceKind(", static_cast<int>(kind), "), ", Element(in), ", ",
                      Element(ComputingDType(in)), ", ", Element(out));
}

}  // namespace

MapKernel MapKernelFor(std::optional<MapKind> kind, DType taken, absl::Span<const View> inputs,
                       DType out, int pack) {
  // Enough for each thread to have 16 bytes or more in flight.
  const int steps = pack == 1 ? 4 : 1;
  std::string type = absl::StrCat(
      "Map<", kind ? absl::StrCat("Function<MapKind(", static_cast<int>(*kind), ")>") : "Identity",
      ", ", kThreads, ", ", pack, ", ", steps, ", ", Element(out));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DType own =
        i == 0 && kind && RowOf(*kind).rule.gives == TypeRule::kChosen ? DType::kBool : taken;
    absl::StrAppend(&type, ", Input<", i, ", ", Element(inputs[i].dtype), ", ", Element(own), ", ",
                    Element(ComputingDType(own)), ">");
  }
  return {SourceOf("map", kind ? RowOf(*kind).name : "cast", type + ">"), kThreads,
          kThreads * steps};
}

KernelSource FoldSource(ReduceKind kind, DType in, DType out, FoldInput input) {
  return SourceOf("fold", RowOf(kind).name,
                  absl::StrCat("Fold<", Reduction(kind, in, out), ", ", input == FoldInput::kPacks,
                               ", ", input == FoldInput::kPartials, ">"));
}

KernelSource ScanSource(ReduceKind kind, DType in, DType out, int rounds) {
  const std::string reduction = Reduction(kind, in, out);
  if (rounds == 0) return SourceOf("scan", "scan", absl::StrCat("ScanLines<", reduction, ">"));
  return SourceOf("scan", "scan", absl::StrCat("ScanTiles<", reduction, ", ", rounds, ">"),
                  rounds > 4 ? 2 : 4);
}

KernelSource CompressSource(int64_t element_size, bool places) {
  return SourceOf("compress", "compress",
                  absl::StrCat("Compress<", element_size, ", ", places, ">"),
                  element_size <= 4   ? 8
                  : element_size == 8 ? 6
                                      : 4);
}

}  // namespace linalgd::core
