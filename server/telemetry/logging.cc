#include "server/telemetry/logging.h"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <nlohmann/json.hpp>

namespace linalgd::server {
namespace {

// The subject of the line that this thread is writing. A logger formats in its caller's thread.
thread_local const LogSubject* current_subject = nullptr;

void Log(spdlog::level::level_enum level, const LogSubject& subject, std::string_view message) {
  current_subject = &subject;
  spdlog::log(level, "{}", message);
  current_subject = nullptr;
}

std::string Quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

// The end of a line: its subject and its message.
class SubjectAndMessage final : public spdlog::custom_flag_formatter {
 public:
  explicit SubjectAndMessage(bool json) : json_(json) {}

  void format(const spdlog::details::log_msg& entry, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    const std::string message(entry.payload.data(), entry.payload.size());
    std::string text;
    if (const LogSubject* subject = current_subject) {
      text = json_ ? fmt::format(R"("tenant":{},"session":{},)", Quoted(subject->tenant),
                                 subject->session)
                   : fmt::format("session {} of tenant {}: ", subject->session, subject->tenant);
    }
    text += json_ ? R"("message":)" + Quoted(message) : message;
    line.append(text.data(), text.data() + text.size());
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<SubjectAndMessage>(json_);
  }

 private:
  const bool json_;
};

}  // namespace

void StartLogging(const std::string& level, bool json) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<SubjectAndMessage>('*', json).set_pattern(
      json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l",%*})" : "%Y-%m-%dT%T.%eZ %^%l%$ %*");
  spdlog::set_default_logger(spdlog::stderr_color_mt("linalgd"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
}

void LogSubject::Debug(std::string_view message) const {
  Log(spdlog::level::debug, *this, message);
}

void LogSubject::Info(std::string_view message) const { Log(spdlog::level::info, *this, message); }

}  // namespace linalgd::server
