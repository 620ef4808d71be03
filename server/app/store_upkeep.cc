#include "server/app/store_upkeep.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <new>

#include "server/ops/program_ops.h"

namespace linalgd::server {
namespace {

constexpr std::chrono::seconds kInterval{2};

}  // namespace

Tenants::CatalogSetup StoreSetup(const std::string& root) {
  return [root](const std::string& tenant, Catalog& catalog, int64_t limit) {
    static auto* const disk = new Disk();
    if (root.empty()) return;
    if (catalog.store() == nullptr) {
      catalog.UseStore(std::make_unique<TenantStore>(*disk, root, tenant),
                       [&catalog](const auto& source, const auto& held) {
                         return RestoreProgram(source, held, catalog);
                       });
    }
    catalog.store()->set_limit(limit);
  };
}

std::jthread KeepStoreTidy(const Tenants& tenants) {
  return std::jthread([&tenants](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    do {
      try {
        for (const std::shared_ptr<Tenant>& tenant : tenants.All()) {
          tenant->catalog.DropOutdated();
          tenant->catalog.store()->RemoveLeftovers().IgnoreError();
        }
      } catch (const std::bad_alloc&) {
        spdlog::warn("the host is out of memory");
      }
    } while (!stopped.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); }));
  });
}

}  // namespace linalgd::server
