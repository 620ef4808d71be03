#include "core/cpu/cast.h"

namespace linalgd::core {

CastLoop CastLoopFor(DType from, DType to) {
  return VisitPortable(from, [&]<typename From>(From) {
    return VisitPortable(to, []<typename To>(To) -> CastLoop {
      return [](Line<const std::byte> source, Line<std::byte> destination, int64_t count) {
        for (int64_t i = 0; i < count; ++i) destination.at<To>(i) = Cast<To>(source.at<From>(i));
      };
    });
  });
}

}  // namespace linalgd::core
