// What a server is to a store, without the server.
#pragma once

#include <gtest/gtest.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "core/cpu/cpu_device.h"
#include "core/ops/host_copy.h"
#include "server/objects/catalog.h"
#include "tests/client/io/test_files.h"
#include "tests/support/matchers.h"

namespace linalgd::server {

using test::Must;
using test::Refused;

class Replica {
 public:
  explicit Replica(const std::string& root, Disk& disk = RealDisk()) {
    spdlog::set_level(spdlog::level::err);
    catalog.UseStore(std::make_unique<TenantStore>(disk, root, "ada"), [](auto&&...) {
      return absl::UnimplementedError("these tests have no programs");
    });
  }

  core::Buffer Upload(const Shape& shape, const std::vector<double>& values) {
    return Must(core::FromDoubles(*stream, {DType::kF64, shape}, values));
  }
  absl::StatusOr<uint64_t> Publish(const std::string& name, const Publication::Members& members) {
    return catalog.Publish(name, members, *device, *stream);
  }
  absl::StatusOr<Publication::Members> Attach(const std::string& name) {
    LINALGD_ASSIGN_OR_RETURN(const Catalog::Generation found, catalog.Find(name));
    LINALGD_ASSIGN_OR_RETURN(const auto* members, catalog.MembersOn(found, *device, *stream));
    return *members;
  }

  // Two members of `count` elements each, all of which are `value`.
  absl::StatusOr<uint64_t> PublishAll(const std::string& name, double value, int64_t count = 100) {
    Publication::Members members;
    for (const char* key : {"a", "b"}) {
      members[key].buffer =
          std::make_shared<core::Buffer>(Upload({count}, std::vector(count, value)));
    }
    return Publish(name, members);
  }
  // The value of what PublishAll made, which must be whole.
  absl::StatusOr<double> ValueOf(const std::string& name) {
    LINALGD_ASSIGN_OR_RETURN(const Publication::Members members, Attach(name));
    const auto read = [&](const char* key) {
      return Must(core::ToHost(*stream, members.at(key).buffer->view())).ToDoubles();
    };
    const std::vector<double> a = read("a");
    Must(a == std::vector(a.size(), a.at(0)) && a == read("b"));
    return a[0];
  }

  const std::shared_ptr<core::Quota> memory = std::make_shared<core::Quota>("the quota", 1 << 30);
  const std::unique_ptr<core::Device> device = core::NewCpuDevice();
  const std::unique_ptr<core::Stream> stream = Must(device->NewStream({memory}));
  Catalog catalog;

 private:
  static Disk& RealDisk() {
    static Disk disk;
    return disk;
  }
};

class StoreTest : public testing::Test {
 protected:
  StoreTest() { Must(TenantStore::MakeRoot(root)); }

  int PartialFiles() const {
    int count = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
      count += entry.path().parent_path().filename() == "partial" ? 1 : 0;
    }
    return count;
  }

  test::ScratchFolder folder;
  const std::string root = folder.Path("store");
};

}  // namespace linalgd::server
