#include <algorithm>
#include <cstring>
#include <utility>

#include "core/array/status_macros.h"
#include "core/cpu/cpu_primitives.h"

namespace linalgd::core {

absl::Status CpuSorting::Sort(const View& x, bool indices, const MutableView& out) {
  // A key with its place, so that no two are equal and any sort is stable.
  using Entry = std::pair<uint64_t, int64_t>;
  const functions::SortKey key = SortKeyOf(x.dtype);
  const int64_t length = x.shape()[1];
  const int64_t size = out.dtype.size();
  LINALGD_ASSIGN_OR_RETURN(const Memory work, stream_.Allocate(length * sizeof(Entry)));
  auto* const entries = work.as<Entry>();
  for (int64_t first = 0; first < x.layout.count(); first += length) {
    for (int64_t i = 0; i < length; ++i) entries[i] = {key.OfElement(x.data(), first + i), i};
    std::sort(entries, entries + length);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t& place = entries[i].second;
      std::memcpy(out.data() + (first + i) * size,
                  indices ? static_cast<const void*>(&place) : x.data() + (first + place) * size,
                  size);
    }
  }
  return absl::OkStatus();
}

absl::Status CpuSorting::Search(const View& sorted, const View& values, bool right,
                                const MutableView& out) {
  const functions::SortKey key = SortKeyOf(values.dtype);
  for (int64_t i = 0; i < values.shape()[0]; ++i) {
    reinterpret_cast<int64_t*>(out.data())[i] =
        key.CountBefore(sorted.data(), sorted.shape()[0], key.OfElement(values.data(), i), right);
  }
  return absl::OkStatus();
}

}  // namespace linalgd::core
