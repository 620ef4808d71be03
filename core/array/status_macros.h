// Early returns for absl::Status, and constructors that take a message in pieces.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define LINALGD_RETURN_IF_ERROR(expression)                                 \
  do {                                                                      \
    if (absl::Status linalgd_status = (expression); !linalgd_status.ok()) { \
      return linalgd_status;                                                \
    }                                                                       \
  } while (false)

#define LINALGD_JOIN_EXPANDED(a, b) a##b
#define LINALGD_JOIN(a, b) LINALGD_JOIN_EXPANDED(a, b)

#define LINALGD_ASSIGN_OR_RETURN(target, ...)               \
  auto LINALGD_JOIN(linalgd_or_, __LINE__) = (__VA_ARGS__); \
  if (!LINALGD_JOIN(linalgd_or_, __LINE__).ok()) {          \
    return LINALGD_JOIN(linalgd_or_, __LINE__).status();    \
  }                                                         \
  target = *std::move(LINALGD_JOIN(linalgd_or_, __LINE__))

namespace linalgd {

template <typename... Pieces>
absl::Status InvalidArgument(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

template <typename... Pieces>
absl::Status NotFound(const Pieces&... pieces) {
  return absl::NotFoundError(absl::StrCat(pieces...));
}

template <typename... Pieces>
absl::Status FailedPrecondition(const Pieces&... pieces) {
  return absl::FailedPreconditionError(absl::StrCat(pieces...));
}

template <typename... Pieces>
absl::Status ResourceExhausted(const Pieces&... pieces) {
  return absl::ResourceExhaustedError(absl::StrCat(pieces...));
}

// `status` with "`context`: " before its message. OK stays OK.
inline absl::Status WithContext(absl::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace linalgd
