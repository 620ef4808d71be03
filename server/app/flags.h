#pragma once

#include <string>
#include <variant>
#include <vector>

#include "proto/wire.h"
#include "server/session/registry.h"

namespace linalgd::server {

struct Flags {
  std::string listen = wire::kDefaultAddress;
  std::string metrics;
  std::string health;
  std::string probe;
  std::vector<std::string> devices = {"auto"};
  std::string log_level = "info";
  std::string log_format = "text";
  std::string config;
  std::string store;
  bool allow_insecure = false;
  std::chrono::milliseconds drain{5000};
  bool stop_with_stdin = false;
  Registry::Options registry;
};

// The command line, or the status to exit with once help or a mistake has been printed.
std::variant<Flags, int> ParseFlags(int argc, const char* const* argv);

}  // namespace linalgd::server
