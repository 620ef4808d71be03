// A program as the server keeps it. server/ops/ checks and runs it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/program/graph.h"
#include "linalgd/v1/ops.pb.h"
#include "server/objects/object.h"

namespace linalgd::server {

// The part of a program that depends on no device and on no array's contents.
struct Recipe {
  v1::CreateProgramOp source;
  v1::Signature signature;
  // Its first values are the parameters.
  core::Graph graph;
  // The value that each handle of the source names.
  std::unordered_map<uint64_t, int> values;
  // The places of the RandomOps in the source, ascending.
  std::vector<int> random_ops;
  // The handles of the held arrays that it writes to.
  std::set<uint64_t> written_held;
};

// Immutable, so any number of sessions can call it at once.
struct Program {
  const v1::CreateProgramOp& source() const { return recipe->source; }

  std::shared_ptr<const Recipe> recipe;
  // Arrays and factorizations, by the handles that they have in the source.
  std::map<uint64_t, Object> held;
};

}  // namespace linalgd::server
