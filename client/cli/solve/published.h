#pragma once

#include "absl/status/statusor.h"
#include "client/cli/commands.h"
#include "core/array/host_array.h"

namespace linalgd::cli {

// `linalg solve @NAME b`: checks what can be checked without the matrix, and reports.
absl::StatusOr<HostArray> SolvePublished(const Context& context, const SolveArguments& arguments);

}  // namespace linalgd::cli
