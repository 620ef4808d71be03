// `linalg published`.

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"

namespace linalgd::cli {
namespace {

std::string AsJson(const std::vector<PublishedName>& names) {
  nlohmann::json list = nlohmann::json::array();
  for (const PublishedName& entry : names) {
    list.push_back({{"name", entry.name},
                    {"generation", entry.generation},
                    {"stored_bytes", entry.stored_bytes}});
  }
  return list.dump() + "\n";
}

std::string AsText(const std::vector<PublishedName>& names) {
  std::string text = absl::StrFormat("%10s %10s  %s\n", "generation", "stored", "name");
  for (const PublishedName& entry : names) {
    absl::StrAppendFormat(&text, "%10d %10s  %s\n", entry.generation,
                          entry.stored_bytes > 0 ? FormatBytes(entry.stored_bytes) : "no",
                          absl::Utf8SafeCEscape(entry.name));
  }
  return text;
}

}  // namespace

absl::Status Run(const Context& context, const PublishedArguments& arguments) {
  LINALGD_ASSIGN_OR_RETURN(const OpenedSession opened, OpenSession(context.connection));
  if (arguments.remove) return opened.session->Unpublish(*arguments.remove);
  LINALGD_ASSIGN_OR_RETURN(const std::vector<PublishedName> names, opened.session->ListPublished());
  return PrintResult(arguments.json ? AsJson(names) : AsText(names));
}

}  // namespace linalgd::cli
