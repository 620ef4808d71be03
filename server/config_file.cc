#include "server/config_file.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <memory>
#include <utility>

#include "core/array/status_macros.h"
#include "proto/text_file.h"

namespace linalgd::server {
namespace {

// gRPC would start with files that it cannot use, and then fail every handshake.
absl::Status CheckCertificates(const TlsConfig& tls) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  const auto mistake = [](const char* key, const std::string& file, const char* expected) {
    ERR_clear_error();
    LINALGD_RETURN_IF_ERROR(WithContext(key, wire::ReadTextFile(file).status()));
    return InvalidArgument(key, ": ", file, " is not ", expected);
  };
  if (SSL_CTX_use_certificate_chain_file(context.get(), tls.cert_file.c_str()) != 1) {
    return mistake("tls.cert_file", tls.cert_file, "a certificate in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), tls.key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return mistake("tls.key_file", tls.key_file,
                   "the certificate's key in PEM, without a password");
  }
  if (!tls.client_ca_file.empty() &&
      SSL_CTX_load_verify_locations(context.get(), tls.client_ca_file.c_str(), nullptr) != 1) {
    return mistake("tls.client_ca_file", tls.client_ca_file, "a certificate in PEM");
  }
  return absl::OkStatus();
}

absl::Status CheckNeedsNoRestart(const Config& before, const Config& after) {
  if (before.tls != after.tls) {
    return InvalidArgument("tls changes only at a restart; new contents of its files need none");
  }
  if (before.tenants && !after.tenants) {
    return InvalidArgument("tenants is missing, which would let anyone in; that takes a restart");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ConfigFile> ConfigFile::Load(const std::string& path) {
  ConfigFile file;
  if (path.empty()) return file;
  file.path_ = path;
  file.text_ = wire::ReadTextFile(path);
  absl::StatusOr<Config> config = file.Read();
  LINALGD_RETURN_IF_ERROR(WithContext(path, config.status()));
  if (config->tls) LINALGD_RETURN_IF_ERROR(WithContext(path, CheckCertificates(*config->tls)));
  file.config_ = *std::move(config);
  return file;
}

absl::StatusOr<Config> ConfigFile::Read() const {
  LINALGD_RETURN_IF_ERROR(text_.status());
  return ParseConfig(*text_, std::filesystem::path(path_).parent_path());
}

bool ConfigFile::Reload() {
  if (path_.empty()) return false;
  absl::StatusOr<std::string> text = wire::ReadTextFile(path_);
  if (text == text_) return false;
  text_ = std::move(text);
  absl::StatusOr<Config> config = Read();
  const absl::Status status = config.ok() ? CheckNeedsNoRestart(config_, *config) : config.status();
  if (!status.ok()) {
    spdlog::error("keeping the old config: {}: {}", path_, std::string(status.message()));
    return false;
  }
  config_ = *std::move(config);
  spdlog::info("reloaded {}", path_);
  return true;
}

}  // namespace linalgd::server
