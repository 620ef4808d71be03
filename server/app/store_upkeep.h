#pragma once

#include <string>
#include <thread>

#include "server/session/tenants.h"

namespace linalgd::server {

// Gives each tenant its folder of the store at `root`. An empty `root` means no store.
Tenants::CatalogSetup StoreSetup(const std::string& root);

// Until it is dropped, frees what other servers have replaced or removed in the store, and what
// dead ones left there. It has a thread of its own, since a shared folder can be slow.
std::jthread KeepStoreTidy(const Tenants& tenants);

}  // namespace linalgd::server
