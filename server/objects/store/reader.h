#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "linalgd/v1/ops.pb.h"
#include "server/objects/publication.h"
#include "server/objects/store/format.h"

namespace linalgd::server {

// Checks a program's source and what it holds, as it would a client's.
using ProgramRestorer = std::function<absl::StatusOr<Object>(
    const v1::CreateProgramOp& source, const std::map<uint64_t, Object>& held)>;

// The members of a stored file, on the device of `stream` and charged to its quotas. Whatever the
// file holds, they are safe to compute with.
absl::StatusOr<Publication::Members> LoadMembers(const File& file, const Manifest& manifest,
                                                 const ProgramRestorer& restore,
                                                 core::Stream& stream);

}  // namespace linalgd::server
