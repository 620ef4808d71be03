#include "core/cpu/cpu_primitives.h"
#include "core/ops/random_source.h"

namespace linalgd::core {

absl::Status CpuRandom::Random(const RandomDraw& draw, const MutableView& out) {
  const uint64_t first = draw.position + (draw.skip != nullptr ? *draw.skip : 0);
  VisitSource(draw, out.dtype, [&]<typename Source>(const Source& source) {
    typename Source::Number numbers[Source::kCount] = {};
    for (int64_t i = 0; i < out.shape()[0]; ++i) {
      const uint64_t position = first + i;
      if (i == 0 || position % Source::kCount == 0) {
        functions::Draw(source, draw.seed, position / Source::kCount, numbers);
      }
      reinterpret_cast<Source::Number*>(out.data())[i] = numbers[position % Source::kCount];
    }
  });
  return absl::OkStatus();
}

}  // namespace linalgd::core
