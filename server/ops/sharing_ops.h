// The ops that share objects between the sessions of a tenant.
// bind.h has the contract of Bind and Run.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "linalgd/v1/ops.pb.h"
#include "server/ops/context.h"
#include "server/ops/input.h"

namespace linalgd::server {

struct BoundPublish {
  std::string name;
  // By key. No key is in two of them.
  std::map<std::string, Input> arrays;
  std::map<std::string, uint64_t> factorization_handles;
  std::map<std::string, std::shared_ptr<const Program>> programs;
};
absl::StatusOr<BoundPublish> Bind(const BindContext& context, const v1::PublishOp& op);
absl::Status Run(RunContext& context, const BoundPublish& op, v1::Result& result);

struct BoundAttach {
  Catalog::Generation generation;
  std::vector<std::string> keys;
  std::vector<uint64_t> new_handles;  // One for each key.
};
absl::StatusOr<BoundAttach> Bind(const BindContext& context, const v1::AttachOp& op);
absl::Status Run(RunContext& context, const BoundAttach& op, v1::Result& result);

struct BoundUnpublish {
  std::string name;
};
absl::StatusOr<BoundUnpublish> Bind(const BindContext& context, const v1::UnpublishOp& op);
absl::Status Run(RunContext& context, const BoundUnpublish& op, v1::Result& result);

struct BoundListPublished {};
absl::StatusOr<BoundListPublished> Bind(const BindContext& context, const v1::ListPublishedOp& op);
absl::Status Run(RunContext& context, const BoundListPublished& op, v1::Result& result);

}  // namespace linalgd::server
