#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/cpu/cast.h"
#include "core/cpu/function_loops.h"
#include "core/ops/expression.h"

namespace linalgd::core {

// Evaluates an expression in blocks that stay in the cache, with the loops of the unfused ops.
class Evaluator {
 public:
  // A position in each input, and then one in the output.
  using Positions = std::array<int64_t, Expression::kMaxInputs + 1>;
  using BlockVisitor = absl::FunctionRef<void(Line<const std::byte> results, int64_t count)>;

  // `loops` has a layout for each input, and perhaps then one for an output. They have one shape,
  // and their offsets do not count. All the arguments must outlive the evaluator.
  Evaluator(const Expression& expression, absl::Span<const View> inputs,
            const std::vector<Layout>& loops);

  // Each goes through the loops from `start`. Write is as ElementwisePrimitives::Evaluate.
  void Write(const Positions& start, const MutableView& out, absl::Span<const MutableView> extras);
  void Visit(const Positions& start, BlockVisitor visit);

  // Calls `visit(positions)` for each index of the first `rank` axes of `layouts`, from `start`.
  static void ForEachIndex(const std::vector<Layout>& layouts, int rank, Positions start,
                           absl::FunctionRef<void(const Positions&)> visit);

 private:
  // Runs one of its two loops, from lines to line `result`.
  struct Instruction {
    FunctionLoop function = nullptr;
    CastLoop cast = nullptr;
    std::array<int, 3> operands = {};
    int result = 0;
    int64_t buffer = 0;                // Bytes into `buffers_`.
    const MutableView* out = nullptr;  // Takes the place of the buffer.
  };

  // Each returns the place of a line.
  int AddLine(Line<const std::byte> line = {});
  int AddInstruction(Instruction instruction, DType dtype);
  int AddCast(int line, DType from, DType to);

  // For `count` elements of the innermost loop, from `first`.
  void RunBlock(const Positions& at, int64_t first, int64_t count);

  const absl::Span<const View> inputs_;
  const std::vector<Layout>& loops_;
  const int64_t length_;  // Of the innermost loop.
  const int64_t block_;
  std::vector<Line<const std::byte>> lines_;  // The first are those of the inputs.
  std::vector<Instruction> instructions_;
  int result_ = 0;
  std::vector<int> extras_;  // Lines, as `result_` is.
  int64_t buffer_bytes_ = 0;
  std::unique_ptr<std::byte[]> buffers_;
};

}  // namespace linalgd::core
