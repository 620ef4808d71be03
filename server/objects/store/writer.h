#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "server/objects/publication.h"
#include "server/objects/store/tenant_store.h"

namespace linalgd::server {

// Stores `members`, which lie on the device of `stream`, as the new generation of `name`.
absl::StatusOr<Head> StoreMembers(TenantStore& store, const std::string& name,
                                  const Publication::Members& members, core::Stream& stream);

}  // namespace linalgd::server
