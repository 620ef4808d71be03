#include "core/runtime/bridge.h"

#include <algorithm>
#include <vector>

#include "core/array/status_macros.h"

namespace linalgd::core {

absl::StatusOr<Memory> Bridge::Copy(const Memory& source) const {
  constexpr int64_t kPieceBytes = 8 << 20;
  LINALGD_ASSIGN_OR_RETURN(Memory copy, to_.Allocate(source.size()));
  std::vector<std::byte> piece;
  for (int64_t done = 0; done < source.size(); done += kPieceBytes) {
    piece.resize(std::min(kPieceBytes, source.size() - done));
    LINALGD_RETURN_IF_ERROR(from_.Download(source.data() + done, absl::MakeSpan(piece)));
    LINALGD_RETURN_IF_ERROR(to_.Upload(piece, copy.data() + done));
  }
  return copy;
}

}  // namespace linalgd::core
